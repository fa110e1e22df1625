// What every shader is given besides its operands.

struct Parameters { ${members} }

$if ${immediate} {
  var<immediate> params: Parameters;
} $else {
  @group(1) @binding(0) var<uniform> params: Parameters;
}

$if ${faults} {
  @group(0) @binding(0) var<storage, read_write> fault_record: FaultRecord;
}

// A zero that the compiler cannot see.
fn runtime_zero() -> u32 { return params.zero; }

// A dispatch covers some rows of the grid. `grid` holds the first of them, above the rows' width.
fn group_index(workgroup: vec3u) -> u32 {
  return (workgroup.y + (params.grid >> 16)) * (params.grid & 0xffff) + workgroup.x;
}
