! What all versions of the earthquake share: the command line, the rock, the source and the output.
module model
    implicit none
    integer, parameter :: stations = 7, steps_between = 10
    integer, parameter :: rim = 16
    real, parameter :: absorption = 0.06, rise = 24
    integer :: nx, ny, nz, steps, source(3)
    real, allocatable :: seismograms(:, :)

contains

    subroutine read_arguments()
        integer :: values(4), i, status
        character(32) :: word
        do i = 1, 4
            call get_command_argument(i, word)
            read (word, *, iostat=status) values(i)
            if (status /= 0) error stop 'usage: earthquake NX NY NZ STEPS'
        end do
        nx = values(1)
        ny = values(2)
        nz = values(3)
        steps = values(4) / steps_between * steps_between
        if (min(nx, ny, 2 * nz) < 3 * rim) error stop 'the grid has no room for the sponge'
        source = [nx / 3, 2 * ny / 5, nz / 4]
        allocate (seismograms(stations, steps / steps_between))
    end subroutine

    ! Hard rock, with a bowl of soft sediment at the surface. P waves in the rock cross 0.45 cells in a step.
    ! It fills the cells from `low`, where the arrays start, to `high`.
    subroutine fill_rock(low, high, buoyancy, lambda, mu)
        integer, intent(in) :: low(3), high(3)
        real, intent(inout), dimension(low(1):, low(2):, low(3):) :: buoyancy, lambda, mu
        real :: hard, density, speed
        integer :: x, y, z
        !$omp parallel do private(x, y, hard, density, speed)
        do z = low(3), high(3)
            do y = low(2), high(2)
                do x = low(1), high(1)
                    hard = ((x - 0.62 * nx) / (0.2 * nx))**2 + ((y - 0.55 * ny) / (0.25 * ny))**2 + (z / (0.2 * nz))**2
                    hard = min(1.0, max(0.0, 3 * hard - 2))
                    density = 0.75 + 0.25 * hard
                    speed = 0.45 * (0.5 + 0.5 * hard)
                    buoyancy(x, y, z) = 1 / density
                    mu(x, y, z) = density * speed**2 / 3
                    lambda(x, y, z) = mu(x, y, z)
                end do
            end do
        end do
    end subroutine

    ! The stations stand in a line from the epicentre across the basin.
    function station(i)
        integer, intent(in) :: i
        integer :: station(3)
        station = [source(1) + i * nx / 15, source(2) + i * ny / 32, 1]
    end function

    subroutine record(step, vy)
        integer, intent(in) :: step
        real, intent(in) :: vy(-1:, -1:, -1:)
        integer :: i, at(3)
        do i = 1, stations
            at = station(i)
            seismograms(i, step / steps_between) = vy(at(1), at(2), at(3))
        end do
    end subroutine

    ! Two blocks for gnuplot: the seismograms, and the ground's velocity at the end.
    subroutine print_results(surface)
        real, intent(in) :: surface(:, :)
        integer :: i
        do i = 1, size(seismograms, 2)
            print '(i0, *(es16.7e3))', i * steps_between, seismograms(:, i)
        end do
        print '(/)'
        do i = 1, ny
            print '(*(es16.7e3))', surface(:, i)
        end do
    end subroutine
end module
