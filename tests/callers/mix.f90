! Calls mix.stc through its module. The argument names a case; those that run write `u` and `in[1]` to grids.bin.
program main
    use, intrinsic :: iso_c_binding
    use mix_kernel
    use patus_binding
    implicit none
    integer, parameter :: nx = 37, ny = 11
    type(mix_plan) :: plan
    type(mix_grids) :: grids
    type(mix_params) :: params
    real, target :: levels(nx + 8, ny + 5, 3) = 0, first(nx, ny, 2) = 0, second(nx, ny) = 0
    double precision, target :: weights(nx, ny) = 0
    character(16) :: name
    integer :: status

    call mix_create(plan, mix_sizes(nx=nx, ny=ny))
    params = mix_default_params(plan)
    call expect(params%c(1, 0) == 2 .and. params%C_2 == 0.5 .and. mix_steps(plan) == 23)
    params%lambda = 0.125
    call get_command_argument(1, name)
    select case (name)
    case ('allocated')
        call mix_allocate(plan, grids)
        call run_in_parts()
    case ('attached')
        call attach_all()
        call run_in_parts()
    case ('errors')
        call refuse_arrays()
        call refuse_runs()
    case ('unchecked')
        call attach_all()
        call mix_attach(grids, mix_grid_in(2), levels(:, :, 1))
    end select
    call mix_free(grids)
    call mix_destroy(plan)

contains

    subroutine expect(condition)
        logical, intent(in) :: condition
        if (.not. condition) error stop 'wrong'
    end subroutine

    subroutine attach_all()
        integer :: level
        call mix_describe(plan, grids)
        do level = 1, 3
            call mix_attach(grids, mix_grid_u, levels(3:nx + 5, 2:ny + 4, level), level)
        end do
        call mix_attach(grids, mix_grid_U_2, weights)
        call mix_attach(grids, mix_grid_in(1), first(:, :, 1), 1)
        call mix_attach(grids, mix_grid_in(1), first(:, :, 2), 2)
        call mix_attach(grids, mix_grid_in(2), second)
    end subroutine

    subroutine run_in_parts()
        type(mix_results) :: results
        real, pointer :: u(:, :), in(:, :)
        integer :: step, unit
        call mix_initialize(plan, grids, params)
        do step = 1, 23, 5
            call mix_run(plan, grids, params, step, min(5, 24 - step), results)
        end do
        u => mix_view(grids, mix_grid_u)
        in => mix_view(grids, mix_grid_in(1))
        call expect(all(lbound(u) == [-1, 0]) .and. all(ubound(u) == [nx + 1, ny + 2]) .and. results%steps == 3)
        open (newunit=unit, file='grids.bin', access='stream', status='replace')
        write (unit) u, in
        close (unit)
        print *, results%x_total
    end subroutine

    subroutine refuse(array, level, expected)
        real, pointer, intent(in) :: array(:, :)
        integer, intent(in) :: level, expected
        call mix_attach(grids, mix_grid_in(1), array, level, status)
        call expect(status == expected)
    end subroutine

    subroutine refuse_arrays()
        real, target, save :: wide(2 * nx, ny)
        real, pointer :: nothing(:, :) => null()
        call refuse(second, 1, PATUS_NULL_POINTER)
        call mix_describe(plan, grids)
        call refuse(second(2:, :), 1, PATUS_BAD_SIZE)
        call refuse(second, 3, PATUS_BAD_SIZE)
        call refuse(nothing, 1, PATUS_NULL_POINTER)
        call refuse(wide(::2, :), 1, PATUS_BAD_PITCH)
        call refuse(second(:, ny:1:-1), 1, PATUS_BAD_PITCH)
        call refuse(wide(:nx, :), 1, PATUS_OK)
        call refuse(second, 2, PATUS_BAD_PITCH)
        nothing => mix_view(grids, mix_grid_u, status=status)
        call expect(status == PATUS_NULL_POINTER .and. .not. associated(nothing))
        call mix_run(plan, grids, params, 1, 1, status=status)
        call expect(status == PATUS_NULL_POINTER)
    end subroutine

    subroutine refuse_runs()
        type(mix_plan) :: other
        type(mix_grids) :: vast
        type(mix_config) :: config
        call attach_all()
        levels = 7
        call mix_run(other, grids, params, 1, 1, status=status)
        call expect(status == PATUS_NULL_POINTER)
        call mix_run(plan, grids, params, 1, -1, status=status)
        call expect(status == PATUS_BAD_SIZE)
        config = mix_tuned_config()
        config%unroll = 99
        call mix_create(other, mix_sizes(nx=nx, ny=ny), config, status)
        call expect(status == PATUS_BAD_CONFIG)
        call mix_create(other, mix_sizes(nx=4000000, ny=4000000))
        call mix_run(other, grids, params, 1, 1, status=status)
        call expect(status == PATUS_BAD_SIZE)
        call mix_allocate(other, vast, status)
        call expect(status == PATUS_NO_MEMORY)
        call mix_attach(grids, mix_grid_in(2), first(:, :, 2))
        call mix_run(plan, grids, params, 1, 1, status=status)
        call expect(all(levels == 7) .and. all(first == 0))
        print '(a)', patus_status_text(status)
        call mix_destroy(other)
    end subroutine
end program
