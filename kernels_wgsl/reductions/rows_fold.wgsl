// One reduction of rows.wgsl, whose total every member gets.
let identity_${variable} = decode_${dtype}(extract${size}(vec4u(${identity}(), 0, 0), 0));
var own_${variable} = identity_${variable};
$for k in ${packs} { {
  var lanes = identity_${variable};
  $for lane in ${lanes} {
    let term$lane = decode_${dtype}(${term});
    lanes = select(${operator}(lanes, term$lane), term$lane, $lane == 0);
  }
  own_${variable} = ${operator}(own_${variable}, select(identity_${variable}, lanes, is_inside$k));
} }
let ${variable} = encode_${dtype}(team_${operator}(own_${variable}, place));
