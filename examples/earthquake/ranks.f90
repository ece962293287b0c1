! The earthquake on MPI ranks. Each holds its share of the ground, and the first prints what all have recorded.
program earthquake_on_ranks
    use mpi
    use model
    use quake_kernel
    implicit none
    type(quake_plan) :: plan
    type(quake_grids) :: grids
    type(quake_params) :: params
    type(quake_share) :: share
    real, pointer, dimension(:, :, :) :: buoyancy, lambda, mu, vy
    real, allocatable :: surface(:, :)
    integer :: step, i, at(3), low(3), high(3), rank, provided, error

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call read_arguments()
    call quake_mpi_create(plan, quake_sizes(nx=nx, ny=ny, nz=nz), MPI_COMM_WORLD)
    share = quake_mpi_share_of(plan)
    low = int(share%low(:3))
    high = int(share%high(:3))

    ! The arrays have the stencil's own coordinates, so the rock and the source are as on one process.
    call quake_allocate(plan, grids)
    params = quake_params(rim=rim, absorption=absorption, sx=source(1), sy=source(2), sz=source(3), rise=rise)
    buoyancy => quake_view(grids, quake_grid_buoyancy)
    lambda => quake_view(grids, quake_grid_lambda)
    mu => quake_view(grids, quake_grid_mu)
    call fill_rock(low, high, buoyancy(low(1):, low(2):, low(3):), lambda(low(1):, low(2):, low(3):), &
                   mu(low(1):, low(2):, low(3):))

    vy => quake_view(grids, quake_grid_vy)
    seismograms = 0
    do step = steps_between, steps, steps_between
        call quake_run(plan, grids, params, step - steps_between + 1, steps_between)
        do i = 1, stations
            at = station(i)
            if (all(at >= low .and. at <= high)) seismograms(i, step / steps_between) = vy(at(1), at(2), at(3))
        end do
    end do

    allocate (surface(nx, ny), source=0.0)
    if (low(3) == 1) surface(low(1):high(1), low(2):high(2)) = vy(low(1):high(1), low(2):high(2), 1)
    call MPI_Allreduce(MPI_IN_PLACE, surface, size(surface), MPI_REAL, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Allreduce(MPI_IN_PLACE, seismograms, size(seismograms), MPI_REAL, MPI_SUM, MPI_COMM_WORLD, error)
    if (rank == 0) call print_results(surface)
    call quake_free(grids)
    call quake_destroy(plan)
    call MPI_Finalize(error)
end program
