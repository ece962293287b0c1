"""Tunes the 3D wave stencil for a minute, and compares it with a plain loop and with the untuned default."""

from measure import Case, alternate, default_timer, harness_timer, plain_timer, tune

CASE = Case("wave13", 3, 512, 40)


def main() -> None:
    print(f"Tuning {CASE.name} on {CASE.length}^3 points for a minute", flush=True)
    folder, _ = tune(CASE, "60s")
    print("Timing a plain OpenMP loop, the default kernel and the tuned one", flush=True)
    timers = {"plain": plain_timer(CASE), "default": default_timer(CASE), "tuned": harness_timer(CASE, folder)}
    rates = alternate(timers)
    for name, rate in rates.items():
        print(f"{name:8} {rate:6.2f} GPoints/s  {rate / rates['plain']:4.1f}x")
    print(f"The tuned kernel is in {folder}")


if __name__ == "__main__":
    main()
