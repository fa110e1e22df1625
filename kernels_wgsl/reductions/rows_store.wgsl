// An output of rows.wgsl.
let start_${operand} = params.${operand}_start + rows_${operand}(row);
$if ${per_row} {
  if has_row && place.member == 0 { write_${operand}(start_${operand}, ${value}); }
} $else {
  $for k in ${packs} {
    if is_inside$k {
      write_lanes_${operand}(start_${operand}, position$k,
                             array($for lane in ${lanes} { ${value}, }));
    }
  }
}
