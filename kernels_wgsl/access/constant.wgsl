fn ${name}() -> vec2u { return vec2u(params.${name}_low, params.${name}_high); }
