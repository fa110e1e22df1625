// An input of rows.wgsl: its value for the row, or the thread's packs of it.
let start_${variable} = params.${operand}_start + rows_${operand}(row);
$if ${per_row} {
  let ${variable} = read_${operand}(start_${variable});
} $else {
  $for k in ${packs} { let ${variable}_$k = read_lanes_${operand}(start_${variable}, position$k); }
}
