// One reduction of rows.wgsl, whose total every member gets.
let identity_${variable} = ${identity}_value();
var own_${variable} = identity_${variable};
$if ${is_float_extreme} {
  // One test for NaN serves all the terms. An idle pack repeats the row's last, which does no harm.
  var widest_${variable} = Bits_${T}();
  $for k in ${packs} { $for lane in ${lanes} { {
    let term = decode_${dtype}(${term});
    own_${variable} = ${extreme}(own_${variable}, term);
    widest_${variable} = max(widest_${variable}, magnitude_bits_${T}(term));
  } } }
  own_${variable} = keep_nan_${T}(own_${variable}, from_bits_${T}(widest_${variable}));
} $else {
  $for k in ${packs} { {
    var lanes = identity_${variable};
    $for lane in ${lanes} {
      let term$lane = decode_${dtype}(${term});
      lanes = select(${operator}(lanes, term$lane), term$lane, $lane == 0);
    }
    own_${variable} = ${operator}(own_${variable}, select(identity_${variable}, lanes, is_inside$k));
  } }
}
let ${variable} = encode_${dtype}(team_${operator}(own_${variable}, place));
