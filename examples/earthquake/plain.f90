! The earthquake of quake.stc in plain OpenMP loops.
program plain
    use, intrinsic :: ieee_arithmetic, only: ieee_set_underflow_mode
    use model
    implicit none
    real, parameter :: c1 = 9.0 / 8, c2 = -1.0 / 24
    real, allocatable, dimension(:, :, :) :: vx, vy, vz, xx, yy, zz, xy, xz, yz, buoyancy, lambda, mu
    real, allocatable :: damp_x(:), damp_y(:), damp_z(:)
    integer :: step, i

    call read_arguments()
    allocate (vx(-1:nx + 2, -1:ny + 2, -1:nz + 2), source=0.0)
    allocate (vy, vz, xx, yy, zz, xy, xz, yz, source=vx)
    allocate (buoyancy, lambda, mu, mold=vx)
    call fill_rock(lbound(mu), ubound(mu), buoyancy, lambda, mu)
    damp_x = [(sponge(max(rim + 1 - i, i - nx + rim)), i = 1, nx)]
    damp_y = [(sponge(max(rim + 1 - i, i - ny + rim)), i = 1, ny)]
    damp_z = [(sponge(i - nz + rim), i = 1, nz)]

    ! Denormals run ahead of the wave, and are slow on many processors.
    !$omp parallel
    call ieee_set_underflow_mode(gradual=.false.)
    !$omp end parallel

    do step = 1, steps
        call update_velocity()
        call update_stress()
        xy(source(1), source(2), source(3)) = xy(source(1), source(2), source(3)) - exp(-(step / rise - 3)**2)
        zz(:, :, 0) = -zz(:, :, 2)
        xz(:, :, 0) = -xz(:, :, 1)
        xz(:, :, -1) = -xz(:, :, 2)
        yz(:, :, 0) = -yz(:, :, 1)
        yz(:, :, -1) = -yz(:, :, 2)
        if (mod(step, steps_between) == 0) call record(step, vy)
    end do
    call print_results(vy(1:nx, 1:ny, 1))

contains

    real function sponge(depth)
        integer, intent(in) :: depth
        sponge = 1 - absorption * (max(0, depth) / real(rim))**2
    end function

    subroutine update_velocity()
        integer :: x, y, z
        real :: damp
        !$omp parallel do private(x, y, damp)
        do z = 1, nz
            do y = 1, ny
                !$omp simd private(damp)
                do x = 1, nx
                    damp = damp_x(x) * (damp_y(y) * damp_z(z))
                    vx(x,y,z) = damp * (vx(x,y,z) + buoyancy(x,y,z) * ( &
                        c1 * (xx(x,y,z) - xx(x-1,y,z) + xy(x,y,z) - xy(x,y-1,z) + xz(x,y,z) - xz(x,y,z-1)) + &
                        c2 * (xx(x+1,y,z) - xx(x-2,y,z) + xy(x,y+1,z) - xy(x,y-2,z) + xz(x,y,z+1) - xz(x,y,z-2))))
                    vy(x,y,z) = damp * (vy(x,y,z) + buoyancy(x,y,z) * ( &
                        c1 * (xy(x+1,y,z) - xy(x,y,z) + yy(x,y+1,z) - yy(x,y,z) + yz(x,y,z) - yz(x,y,z-1)) + &
                        c2 * (xy(x+2,y,z) - xy(x-1,y,z) + yy(x,y+2,z) - yy(x,y-1,z) + yz(x,y,z+1) - yz(x,y,z-2))))
                    vz(x,y,z) = damp * (vz(x,y,z) + buoyancy(x,y,z) * ( &
                        c1 * (xz(x+1,y,z) - xz(x,y,z) + yz(x,y,z) - yz(x,y-1,z) + zz(x,y,z+1) - zz(x,y,z)) + &
                        c2 * (xz(x+2,y,z) - xz(x-1,y,z) + yz(x,y+1,z) - yz(x,y-2,z) + zz(x,y,z+2) - zz(x,y,z-1))))
                end do
            end do
        end do
    end subroutine

    subroutine update_stress()
        integer :: x, y, z
        real :: damp, exx, eyy, ezz, exy, exz, eyz, bulk, near, far, near_zz, far_zz, surface
        !$omp parallel do private(x, y, near, far, near_zz, far_zz, surface)
        do z = 1, nz
            ! The weights of the differences, which are of second order next to the free surface.
            near = merge(1.0, c1, z == 1)
            far = merge(0.0, c2, z == 1)
            near_zz = merge(z - 1.0, c1, z <= 2)
            far_zz = merge(0.0, c2, z <= 2)
            surface = merge(1.0, 0.0, z == 1)
            do y = 1, ny
                !$omp simd private(damp, exx, eyy, ezz, exy, exz, eyz, bulk)
                do x = 1, nx
                    damp = damp_x(x) * (damp_y(y) * damp_z(z))
                    exx = c1 * (vx(x+1,y,z) - vx(x,y,z)) + c2 * (vx(x+2,y,z) - vx(x-1,y,z))
                    eyy = c1 * (vy(x,y,z) - vy(x,y-1,z)) + c2 * (vy(x,y+1,z) - vy(x,y-2,z))
                    ezz = near_zz * (vz(x,y,z) - vz(x,y,z-1)) + far_zz * (vz(x,y,z+1) - vz(x,y,z-2)) - &
                          surface * lambda(x,y,z) / (lambda(x,y,z) + 2 * mu(x,y,z)) * (exx + eyy)
                    exy = c1 * (vx(x,y+1,z) - vx(x,y,z) + vy(x,y,z) - vy(x-1,y,z)) + &
                          c2 * (vx(x,y+2,z) - vx(x,y-1,z) + vy(x+1,y,z) - vy(x-2,y,z))
                    exz = near * (vx(x,y,z+1) - vx(x,y,z) + vz(x,y,z) - vz(x-1,y,z)) + &
                          far * (vx(x,y,z+2) - vx(x,y,z-1) + vz(x+1,y,z) - vz(x-2,y,z))
                    eyz = near * (vy(x,y,z+1) - vy(x,y,z) + vz(x,y+1,z) - vz(x,y,z)) + &
                          far * (vy(x,y,z+2) - vy(x,y,z-1) + vz(x,y+2,z) - vz(x,y-1,z))
                    bulk = lambda(x,y,z) * (exx + eyy + ezz)
                    xx(x,y,z) = damp * (xx(x,y,z) + bulk + 2 * mu(x,y,z) * exx)
                    yy(x,y,z) = damp * (yy(x,y,z) + bulk + 2 * mu(x,y,z) * eyy)
                    zz(x,y,z) = damp * (zz(x,y,z) + bulk + 2 * mu(x,y,z) * ezz)
                    xy(x,y,z) = damp * (xy(x,y,z) + mu(x,y,z) * exy)
                    xz(x,y,z) = damp * (xz(x,y,z) + mu(x,y,z) * exz)
                    yz(x,y,z) = damp * (yz(x,y,z) + mu(x,y,z) * eyz)
                end do
            end do
        end do
    end subroutine
end program
