// A scalar program, from the bits of its inputs to the bits of its outputs.

struct Results_${name} { ${members} }

fn ${name}(position: u32 ${parameters}) -> Results_${name} {
  ${statements}
  return Results_${name}(${results});
}
