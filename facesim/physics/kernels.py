"""The tissue's forces and the solver's iteration, as Taichi kernels.

The first axis of a state array is the batch. Each simulation of a batch runs in one thread, in a fixed order, so
results repeat exactly. States are displacements from rest, which keeps float32 precise.
"""

from facesim.physics.runtime import element_type, ti

vec3, vec4 = ti.math.vec3, ti.math.vec4
vec12 = ti.types.vector(12, ti.f32)


def _array(axes, *element, scalar=ti.f32):
    return ti.types.ndarray(element_type(*element, scalar=scalar), axes)


Nodal = _array(2, 3)  # (batch, node)
Loads = _array(2, 4)  # (batch, node)
Frames = _array(2, 3, 4)  # (batch, column): the skeleton's rotation, then its translation
Status = _array(1, 3, scalar=ti.i32)  # (batch,): DONE, PAIRS, STARTED
Rest = _array(1, 3)  # (node,)
Pairs = _array(1, 2, scalar=ti.i32)  # of nodes
Springs = _array(1, 8)
Corners = _array(1, 3, scalar=ti.i32)  # (triangle,) of columns
Prisms = _array(1, 4)  # (triangle,)
Ground = _array(1, 3)  # (column,): height over the bone at rest, adhesion, contact stiffness
Field = _array(3)  # distance from the bone, on a `grid` given by its origin and its pitch
Contacts = _array(1, 2)  # (facing pair,): room, stiffness
Indices = _array(1, scalar=ti.i32)

HISTORY = 7
"""Steps that the quasi-Newton iteration remembers."""
LAST_STEP, LAST_GRADIENT, DIRECTION = 2 * HISTORY, 2 * HISTORY + 1, 2 * HISTORY + 2
MEMORY_ROWS = 2 * HISTORY + 3
DONE, PAIRS, STARTED = 0, 1, 2

_TRUSTED = 0.2  # a step that should have been shorter than this share of itself is tried again
_NO_PROGRESS = 1e-14  # of the energy in one step [J]
_CUSHION = 0.0005  # bone starts to push back this far above its surface [m]
_LONGEST_STEP = 0.008  # of any node in one iteration [m]


@ti.func
def _add(array: ti.template(), member, index, value):
    array[member, index] = array[member, index] + value  # `+=` would be atomic


@ti.func
def _trilinear(field: ti.template(), place):
    """The gradient (per cell) and the value of a grid."""
    cell = ti.math.clamp(int(ti.floor(place)), 0, ti.math.ivec3(field.shape[0], field.shape[1], field.shape[2]) - 2)
    result = vec4(0.0)
    for i, j, k in ti.static(ti.ndrange(2, 2, 2)):
        sign = vec3(2 * i - 1, 2 * j - 1, 2 * k - 1)
        w = 0.5 + sign * (place - cell - 0.5)
        slope = sign * vec3(w.y * w.z, w.x * w.z, w.x * w.y)
        result += field[cell.x + i, cell.y + j, cell.z + k] * vec4(slope, w.x * w.y * w.z)
    return result


@ti.func
def _springs(u: ti.template(), gradient: ti.template(), member, ends: ti.template(), springs: ti.template()):
    """Biphasic and prestrained. A spring is its rest vector, stiffness, slack length, knee and the stiffness gained."""
    for index in range(ends.shape[0]):
        i, j = ends[index]
        x, y, z, stiffness, slack, knee, gained, prestrain = springs[index]
        span = vec3(x, y, z) + u[member, j] - u[member, i]
        length = span.norm(1e-14)
        tension = stiffness * (length - slack) + gained * max(length - knee, 0.0)
        force = tension / length * span - stiffness * prestrain * vec3(x, y, z)
        _add(gradient, member, i, -force)
        _add(gradient, member, j, force)


@ti.func
def _volumes(
    u: ti.template(),
    gradient: ti.template(),
    member,
    rest: ti.template(),
    corners: ti.template(),
    prisms: ti.template(),
):
    """Pressure in each prism. A triangle's entry is its three rest volumes and its bulk modulus."""
    for index in range(corners.shape[0]):
        first, prism = 4 * corners[index], prisms[index]
        x = [[rest[first[k] + s] + u[member, first[k] + s] for k in ti.static(range(3))] for s in ti.static(range(4))]
        areas = [(x[s][1] - x[s][0]).cross(x[s][2] - x[s][0]) / 2 for s in ti.static(range(4))]
        on_area, on_centre = [vec3(0.0) for _ in ti.static(range(4))], [vec3(0.0) for _ in ti.static(range(4))]
        for s in ti.static(range(3)):
            area = (areas[s] + areas[s + 1]) / 2
            height = (x[s][0] - x[s + 1][0] + x[s][1] - x[s + 1][1] + x[s][2] - x[s + 1][2]) / 3
            stress = prism[3] * (area.dot(height) / prism[s] - 1)
            on_area[s] += stress * height / 4
            on_area[s + 1] += stress * height / 4
            on_centre[s] += stress * area / 3
            on_centre[s + 1] -= stress * area / 3
        for s, k in ti.static(ti.ndrange(4, 3)):
            _add(
                gradient, member, first[k] + s, on_centre[s] + (x[s][(k + 1) % 3] - x[s][(k + 2) % 3]).cross(on_area[s])
            )


@ti.func
def _bone_gap(position, frame, field: ti.template(), grid):
    """The normal, and the distance, of the bone that has moved by `frame`."""
    rotation = frame[:, :3]
    sample = _trilinear(field, (rotation.transpose() @ (position - frame[:, 3]) - grid.xyz) / grid.w)
    return rotation @ sample.xyz / grid.w, sample.w


@ti.kernel
def energy_gradient(
    serial: ti.template(), u: Nodal, gradient: Nodal, status: Status, loads: Loads, frames: Frames,
    rest: Rest, ends: Pairs, springs: Springs, corners: Corners, prisms: Prisms,
    ground: Ground, field: Field, grid: vec4, facing: Pairs, contacts: Contacts,
):  # fmt: skip
    """Minus the force on each node [N]. A load is a force and a stiffness toward rest: muscles, ligaments, inertia."""
    ti.loop_config(serialize=serial, block_dim=1)
    for member in range(u.shape[0]):
        if not status[member][DONE]:
            for node in range(u.shape[1]):
                load = loads[member, node]
                gradient[member, node] = load.w * u[member, node] - load.xyz
            _springs(u, gradient, member, ends, springs)
            _volumes(u, gradient, member, rest, corners, prisms)
            for column in range(ground.shape[0]):
                node = 4 * column + 3
                height, adhesion, contact = ground[column]
                normal, gap = _bone_gap(rest[node] + u[member, node], frames[member, column], field, grid)
                push = adhesion * (gap - height) + contact * min(gap - min(height, _CUSHION), 0.0)
                _add(gradient, member, node, push * normal)
            for pair in range(facing.shape[0]):
                upper, lower = facing[pair]
                room, stiffness = contacts[pair]
                push = vec3(0.0, stiffness * min(room + u[member, upper].y - u[member, lower].y, 0.0), 0.0)
                _add(gradient, member, upper, push)
                _add(gradient, member, lower, -push)


@ti.kernel
def resolve_contacts(
    serial: ti.template(), u: Nodal, frames: Frames,
    rest: Rest, ground: Ground, field: Field, grid: vec4, facing: Pairs, contacts: Contacts,
):  # fmt: skip
    """Contact forces leave a little overlap; take it out."""
    ti.loop_config(serialize=serial, block_dim=1)
    for member in range(u.shape[0]):
        for _ in range(3):
            for pair in range(facing.shape[0]):
                upper, lower = facing[pair]
                overlap = min(contacts[pair][0] + u[member, upper].y - u[member, lower].y, 0.0)
                _add(u, member, upper, vec3(0.0, -overlap / 2, 0.0))
                _add(u, member, lower, vec3(0.0, overlap / 2, 0.0))
            for node in range(u.shape[1]):
                position = rest[node] + u[member, node]
                normal, gap = _bone_gap(position, frames[member, node // 4], field, grid)
                overlap = min(gap - min(ground[node // 4][0], 0.0), 0.0)
                _add(u, member, node, -overlap * normal / max(normal.norm_sqr(), 0.25))


@ti.kernel
def explicit_step(u: Nodal, velocity: Nodal, gradient: Nodal, mass: _array(1), damping: ti.f32, dt: ti.f32):
    """The papers' integrator: the velocity first, then the position with the new velocity."""
    ti.loop_config(serialize=True)
    for member in range(u.shape[0]):
        for node in range(u.shape[1]):
            _add(velocity, member, node, -dt * (gradient[member, node] / mass[node] + damping * velocity[member, node]))
            _add(u, member, node, dt * velocity[member, node])


@ti.func
def _dot(memory: ti.template(), member, a, b):
    total = vec3(0.0)
    for node in range(memory.shape[2]):
        total += memory[member, a, node] * memory[member, b, node]
    return total.sum()


@ti.func
def _add_multiple(memory: ti.template(), member, target, factor, source):
    for node in range(memory.shape[2]):
        memory[member, target, node] = memory[member, target, node] + factor * memory[member, source, node]


@ti.func
def _solve_at_rest(
    memory: ti.template(), work: ti.template(), member,
    order: ti.template(), starts: ti.template(), columns: ti.template(), blocks: ti.template(),
):  # fmt: skip
    """DIRECTION = (L D L^T)^-1 DIRECTION. A row's last block is the inverse of its D."""
    for i in range(order.shape[0]):
        total = vec12(0.0)
        for s in ti.static(range(4)):
            total[3 * s : 3 * s + 3] = memory[member, DIRECTION, 4 * order[i] + s]
        for block in range(starts[i], starts[i + 1] - 1):
            known = work[member, columns[block]]
            for c in ti.static(range(12)):
                total -= blocks[12 * block + c] * known[c]
        work[member, i] = total
    for i in range(order.shape[0]):
        known, total = work[member, i], vec12(0.0)
        for c in ti.static(range(12)):
            total += blocks[12 * (starts[i + 1] - 1) + c] * known[c]
        work[member, i] = total
    for back in range(order.shape[0]):
        i = order.shape[0] - 1 - back
        known = work[member, i]
        for block in range(starts[i], starts[i + 1] - 1):
            total = work[member, columns[block]]
            for c in ti.static(range(12)):
                total[c] -= blocks[12 * block + c].dot(known)
            work[member, columns[block]] = total
        for s in ti.static(range(4)):
            memory[member, DIRECTION, 4 * order[i] + s] = known[3 * s : 3 * s + 3]


@ti.kernel
def descend(
    serial: ti.template(), u: Nodal, gradient: Nodal, status: Status, tolerance: ti.f32,
    memory: _array(3, 3), scalars: _array(2), work: _array(2, 12),
    order: Indices, starts: Indices, columns: Indices, blocks: _array(1, 12),
) -> ti.i32:  # fmt: skip
    """One L-BFGS step toward the least energy, from the stiffness at rest. Returns how many simulations go on.

    `memory` holds the past steps, then the changes of the gradient over them, then the named rows.
    """
    unfinished = 0
    ti.loop_config(serialize=serial, block_dim=1)
    for member in range(u.shape[0]):
        state = status[member]
        if not state[DONE]:
            before, after = 0.0, 0.0
            for node in range(u.shape[1]):
                before += memory[member, LAST_STEP, node].dot(memory[member, LAST_GRADIENT, node])
                after += memory[member, LAST_STEP, node].dot(gradient[member, node])
            if before > -_NO_PROGRESS:  # on a kink, steps would shrink until they divide by 0; start afresh
                state[STARTED], state[PAIRS] = 0, 0
            curved = state[STARTED] and after > 0.98 * before
            # Were the energy quadratic, its least value along the last step would lie at this share of it.
            kept = ti.math.clamp(before / (before - after), 0.1, 1.0) if curved else 1.0
            if kept < _TRUSTED:
                for node in range(u.shape[1]):
                    step = memory[member, LAST_STEP, node]
                    _add(u, member, node, (kept - 1) * step)
                    memory[member, LAST_STEP, node] = kept * step
            else:
                if curved:
                    slot = state[PAIRS] % HISTORY
                    for node in range(u.shape[1]):
                        step = memory[member, LAST_STEP, node]
                        change = gradient[member, node] - memory[member, LAST_GRADIENT, node]
                        memory[member, slot, node], memory[member, HISTORY + slot, node] = step, change
                        _add(u, member, node, (kept - 1) * step)
                        _add(gradient, member, node, (kept - 1) * change)
                    scalars[member, slot] = 1 / (after - before)
                    state[PAIRS] += 1
                for node in range(u.shape[1]):
                    memory[member, DIRECTION, node] = gradient[member, node]
                remembered = min(state[PAIRS], HISTORY)
                for age in range(remembered):
                    slot = (state[PAIRS] - 1 - age) % HISTORY
                    share = scalars[member, slot] * _dot(memory, member, slot, DIRECTION)
                    scalars[member, HISTORY + slot] = share
                    _add_multiple(memory, member, DIRECTION, -share, HISTORY + slot)
                _solve_at_rest(memory, work, member, order, starts, columns, blocks)
                for index in range(remembered):
                    slot = (state[PAIRS] - remembered + index) % HISTORY
                    share = scalars[member, slot] * _dot(memory, member, HISTORY + slot, DIRECTION)
                    _add_multiple(memory, member, DIRECTION, scalars[member, HISTORY + slot] - share, slot)

                longest = 0.0
                for node in range(u.shape[1]):
                    longest = max(longest, memory[member, DIRECTION, node].norm_sqr())
                scale = -_LONGEST_STEP / max(ti.sqrt(longest), _LONGEST_STEP)
                for node in range(u.shape[1]):
                    step = scale * memory[member, DIRECTION, node]
                    _add(u, member, node, step)
                    memory[member, LAST_STEP, node] = step
                    memory[member, LAST_GRADIENT, node] = gradient[member, node]
                state[STARTED], state[DONE] = 1, int(longest < tolerance**2) & 1
            status[member] = state
            unfinished += 1 - state[DONE]
    return unfinished
