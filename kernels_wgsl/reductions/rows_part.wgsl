// One program of a stage of rows.wgsl.
$if ${per_row} {
  let of_${name} = ${name}(0 ${arguments});
} $else {
  $for k in ${packs} { $for lane in ${lanes} {
    let of_${name}_$k_$lane = ${name}(0 ${arguments});
  } }
}
