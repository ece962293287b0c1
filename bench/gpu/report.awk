# Reads facts.tsv and then the plan. Writes gpu.md and gpu.csv in $SCRATCH, prints a summary, and fails if a task has.

part == "facts" {
    count = split($0, fields, "\t")
    task = fields[1]
    line[task] = NR
    state[task] = fields[2]
    for (i = 3; i <= count; i++) {
        equals = index(fields[i], "=")
        facts[NR, substr(fields[i], 1, equals - 1)] = substr(fields[i], equals + 1)
    }
    if (task == "node") {
        bandwidths = listed(bandwidths, sprintf("%.0f", fact(task, "gb_per_s")))
        dates = listed(dates, fact(task, "date"))
        drivers = listed(drivers, fact(task, "driver"))
    }
    next
}

{
    tasks[++task_count] = $1
    split($1, parts, "/")
    kind[$1] = parts[1]
    stencil[$1] = parts[2]
    variant[$1] = parts[3]
    if (!($1 in state))
        state[$1] = "left"
    totals[state[$1]]++
    totals[parts[1], state[$1]]++
    if (state[$1] == "ok" || state[$1] == "failed")
        builds = listed(builds, fact($1, "build"))
    if (parts[1] == "peer" && state[$1] == "ok")
        peer_versions = listed(peer_versions, parts[3] " " fact($1, "version"))
}

function fact(task, key) { return facts[line[task], key] }

function listed(list, item) {
    return item == "" || index(", " list ", ", ", " item ", ") ? list : list == "" ? item : list ", " item
}

function say(text) { print text > (ENVIRON["SCRATCH"] "/gpu.md") }

function heading(title, columns,    rule) {
    rule = columns
    gsub(/[^|]+/, "---", rule)
    say("\n## " title "\n\n| " columns " |\n|" rule "|")
}

function row(cells) { say("| " cells " |") }

function code(text) {
    gsub(/[`|]/, " ", text)
    return text == "" ? "" : "`" text "`"
}

function roofline(task) { return fact(task, "gb_per_s") / fact(task, "bytes") }

function multiple(task, key) { return fact(task, key) / roofline(task) }

function outside_trials(task) { return 1 - fact(task, "trial_seconds") / fact(task, "tuning_seconds") }

function verdict(value, target) { return target == "-" ? "" : target (value >= target + 0 ? ", met" : ", missed") }

function node_row(title, value) {
    if (value != "")
        row(title " | " value)
}

function write_node() {
    heading("The node", "what | value")
    node_row("device", code(fact("node", "device")))
    node_row("copy bandwidth in each slice, GB/s", bandwidths)
    node_row("driver", drivers)
    node_row("CUDA version of the driver", fact("node", "cuda"))
    node_row("nvcc", fact("node", "nvcc"))
    node_row("host cores", fact("node", "cores"))
    node_row("patus", fact("node", "patus") ", `--arch=" fact("node", "arch") "`")
    node_row("`cksum` of each binary used", builds)
    node_row("peers", peer_versions)
    node_row("dates", dates)
}

function count_row(title, of) {
    row(sprintf("%s | %d | %d | %d | %d", title, totals[of, "ok"], totals[of, "failed"], totals[of, "skipped"],
                totals[of, "left"]))
}

function write_counts(    i, task) {
    heading("Tasks", "task | passed | failed | skipped | left")
    count_row("validating the library", "validate")
    count_row("short searches, compiled at run time", "search")
    count_row("memcheck and racecheck", "sanitize")
    count_row("tuning many steps", "tune")
    count_row("tuning one step", "step")
    count_row("peers", "peer")
    if (totals["failed"] + totals["skipped"])
        heading("Failed or skipped", "task | status | reason")
    for (i = 1; i <= task_count; i++)
        if (state[task = tasks[i]] == "failed" || state[task] == "skipped")
            row(code(task) " | " state[task] " | " code(fact(task, "note")))
}

function write_rates(title, of,    i, task) {
    if (!totals[of, "ok"])
        return
    heading(title, "stencil | size | steps | roofline | default | tuned | default ÷ roofline | tuned ÷ roofline | " \
                   "target | budget | trials (failed) | outside trials | winner")
    for (i = 1; i <= task_count; i++)
        if (kind[task = tasks[i]] == of && state[task] == "ok")
            row(sprintf("`%s` | %s | %d | %.4g | %.4g | %.4g | %.2f | %.2f | %s | %s | %d (%d) | %.0f%% | %s",
                        stencil[task], fact(task, "size"), fact(task, "steps"), roofline(task), fact(task, "default"),
                        fact(task, "rate"), multiple(task, "default"), multiple(task, "rate"),
                        verdict(multiple(task, "rate"), fact(task, "target")), fact(task, "budget"),
                        fact(task, "trials"), fact(task, "failed_trials"), 100 * outside_trials(task),
                        code(fact(task, "config"))))
}

function write_peers(    i, task, name, names, name_count, rates, best, ours, ratio, logs, compared) {
    if (!totals["peer", "ok"])
        return
    for (i = 1; i <= task_count; i++) {
        if (kind[task = tasks[i]] != "peer")
            continue
        if (!((name = stencil[task]) in best))
            best[names[++name_count] = name] = 0
        if (state[task] == "ok")
            rates[name] = listed(rates[name], sprintf("%s %.4g", variant[task], fact(task, "rate")))
        if (state[task] == "ok" && fact(task, "rate") + 0 > best[name])
            best[name] = fact(task, "rate") + 0
    }
    heading("Peers", "stencil | peers | patus, tuned | patus ÷ best peer")
    for (i = 1; i <= name_count; i++) {
        ours = (("tune/" (name = names[i])) in kind ? "tune/" : "step/") name
        if (!best[name] || state[ours] != "ok") {
            row("`" name "` | " rates[name] " | | ")
            continue
        }
        logs += log(ratio = fact(ours, "rate") / best[name])
        compared++
        row(sprintf("`%s` | %s | %.4g | %.2f", name, rates[name], fact(ours, "rate"), ratio))
    }
    if (compared)
        say(sprintf("\nThe geometric mean over %d of %d stencils is %.2f. The target is %s.", compared, name_count,
                    ratio = exp(logs / compared), compared == name_count ? verdict(ratio, peer_target) : peer_target))
}

function write_method() {
    say("\n## Method\n")
    say("- **Rates** are GPoints/s: domain points × steps, over the time on the device's timers. The default and the")
    say("  winner of `patus tune` are timed in turns, with nothing else running, and both must validate.")
    say("- **The roofline** is the copy bandwidth over the bytes of one update (`patus explain`). The bandwidth counts")
    say("  bytes read and written, for the faster of `cudaMemcpy` and a copy kernel, each a median of 21 copies.")
    say("- **`-double`** is the library's stencil with `double` for `float`. `wave13` reads two time levels.")
    say("- **Outside trials** is the share of the tuning time that the journal's trials do not account for: compiling,")
    say("  filling grids, choosing candidates and re-timing finalists. A trial includes the validation of a new best.")
    say("- **Peers** take one step at a call, on the same sizes, and must first agree with `patus run --out` on a small")
    say("  case. A rate is the median of five runs of at least 40 steps, by the host's clock, after compiling.")
}

function quoted(text) {
    gsub(/"/, "\"\"", text)
    return "\"" text "\""
}

function write_csv(    file, keys, key_count, i, k, task, text) {
    file = ENVIRON["SCRATCH"] "/gpu.csv"
    key_count = split("size steps bytes gb_per_s default rate target trials failed_trials tuning_seconds " \
                      "trial_seconds config version build note", keys, " ")
    print "task,status,device,driver,size,steps,one_step_bytes,copy_gb_per_s,default_gpoints_per_s,gpoints_per_s," \
          "target,trials,failed_trials,tuning_seconds,trial_seconds,config,peer_version,patus_cksum,note" > file
    for (i = 1; i <= task_count; i++) {
        text = (task = tasks[i]) "," state[task] "," quoted(fact("node", "device")) "," quoted(drivers)
        for (k = 1; k <= key_count; k++)
            text = text "," (fact(task, keys[k]) ~ /[",]/ ? quoted(fact(task, keys[k])) : fact(task, keys[k]))
        print text > file
    }
}

function print_summary(summary,    i, task, kinds) {
    for (i = 1; i <= task_count; i++)
        if (state[task = tasks[i]] == "failed")
            print "FAILED " task ": " fact(task, "note")
        else if (state[task] == "left")
            kinds = listed(kinds, totals[kind[task], "left"] " " kind[task])
    print summary
    if (kinds)
        print "Left: " kinds ". Run `make gpu-check` again to go on."
}

END {
    summary = sprintf("%d tasks passed, %d failed, %d were skipped, and %d are left.", totals["ok"], totals["failed"],
                      totals["skipped"], totals["left"])
    say("# GPU results\n\nWritten by `make gpu-check`. " summary)
    write_node()
    write_counts()
    write_rates("Many steps", "tune")
    write_rates("One step", "step")
    write_peers()
    write_method()
    write_csv()
    print_summary(summary)
    exit totals["failed"] > 0
}
