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

fn group_index(workgroup: vec3u) -> u32 { return workgroup.y * params.grid_width + workgroup.x; }
