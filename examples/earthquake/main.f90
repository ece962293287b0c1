! The earthquake with a kernel from patus, which stops every few steps for the seismometers.
program earthquake
    use model
    use quake_kernel
    implicit none
    type(quake_plan) :: plan
    type(quake_grids) :: grids
    type(quake_params) :: params
    real, pointer, dimension(:, :, :) :: buoyancy, lambda, mu, vy
    integer :: step

    call read_arguments()
    call quake_create(plan, quake_sizes(nx=nx, ny=ny, nz=nz))
    call quake_allocate(plan, grids)
    params = quake_params(rim=rim, absorption=absorption, sx=source(1), sy=source(2), sz=source(3), rise=rise)
    buoyancy => quake_view(grids, quake_grid_buoyancy)
    lambda => quake_view(grids, quake_grid_lambda)
    mu => quake_view(grids, quake_grid_mu)
    call fill_rock(lbound(mu), ubound(mu), buoyancy, lambda, mu)

    ! The stencil updates vy in place, so one pointer serves for the whole run.
    vy => quake_view(grids, quake_grid_vy)
    do step = steps_between, steps, steps_between
        call quake_run(plan, grids, params, step - steps_between + 1, steps_between)
        call record(step, vy)
    end do
    call print_results(vy(1:nx, 1:ny, 1))
    call quake_free(grids)
    call quake_destroy(plan)
end program
