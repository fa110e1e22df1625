fn ${name}() -> vec2u { return vec2u(${height}, ${width}); }
