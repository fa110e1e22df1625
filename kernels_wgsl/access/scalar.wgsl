fn ${name}_value() -> ${T} { return decode_${dtype}(extract${size}(vec4u(${name}(), 0, 0), 0)); }
