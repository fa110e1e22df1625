// One program of a stage of rows.cu, on the thread's share of the row.
#pragma unroll
for (int pack = 0; pack < ${packs}; ++pack) {
  ${loads}
  struct { ${input_members} } in{${inputs}};
  struct { ${output_members} } out{${outputs}};
#pragma unroll
  for (int lane = 0; lane < ${lanes}; ++lane) ${name}(in, out, lane, 0, p.arguments);
}
