! Calls mix.stc on a GPU through its module, and writes `u` to grids.bin.
program main
    use mix_kernel
    use patus_binding
    implicit none
    integer, parameter :: nx = 37, ny = 11
    type(mix_plan) :: plan
    type(mix_grids) :: host, device
    type(mix_params) :: params
    real, target :: u(nx + 3, ny + 3), second(nx, ny)
    real, pointer :: view(:, :)
    integer :: statuses(3), unit

    call mix_create(plan, mix_sizes(nx=nx, ny=ny))
    params = mix_default_params(plan)
    call mix_allocate(plan, device)
    call mix_initialize(plan, device, params)
    second = 3
    call mix_describe(plan, host)
    call mix_attach(host, mix_grid_in(2), second)
    call mix_upload(plan, host, device)
    call mix_run(plan, device, params, 1, 23)
    call mix_attach(host, mix_grid_u, u)
    call mix_download(plan, host, device)
    open (newunit=unit, file='grids.bin', access='stream', status='replace')
    write (unit) u
    close (unit)

    view => mix_view(device, mix_grid_u, status=statuses(1))
    call mix_upload(plan, device, host, statuses(2))
    call mix_run(plan, host, params, 1, 1, status=statuses(3))
    if (any(statuses /= [PATUS_NULL_POINTER, PATUS_NOT_RESERVED, PATUS_NULL_POINTER])) error stop 'wrong'
    call mix_free(device)
    call mix_destroy(plan)
end program
