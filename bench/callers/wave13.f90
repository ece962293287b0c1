! Takes LENGTH STEPS, and prints the GPoints/s of wave13 through the Fortran module.
program main
    use omp_lib, only: omp_get_wtime
    use wave13_kernel
    implicit none
    type(wave13_plan) :: plan
    type(wave13_grids) :: grids
    character(64) :: words(2)
    integer :: n, steps
    double precision :: start

    call get_command_argument(1, words(1))
    call get_command_argument(2, words(2))
    read (words, *) n, steps
    call wave13_create(plan, wave13_sizes(n, n, n))
    call wave13_allocate(plan, grids)
    call wave13_initialize(plan, grids, wave13_default_params(plan))
    start = omp_get_wtime()
    call wave13_run(plan, grids, wave13_default_params(plan), 1, steps)
    print *, 1d-9 * dble(n)**3 * steps / (omp_get_wtime() - start)
end program
