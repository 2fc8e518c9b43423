// Transposes a matrix through a padded tile.
struct Size { rows: u32, columns: u32 }

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> b: array<f32>;
@group(0) @binding(2) var<uniform> size: Size;

var<workgroup> tile: array<array<f32, 9>, 8>;

@compute @workgroup_size(8, 8)
fn transposed(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) lane: vec3u) {
    let source = group.xy * 8 + lane.xy;
    if source.x < size.columns && source.y < size.rows {
        tile[lane.y][lane.x] = a[source.y * size.columns + source.x];
    }
    workgroupBarrier();
    let to = group.yx * 8 + lane.xy;
    if to.x < size.rows && to.y < size.columns {
        b[to.y * size.rows + to.x] = tile[lane.x][lane.y];
    }
}
