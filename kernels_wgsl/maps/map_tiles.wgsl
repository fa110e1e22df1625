// The order of a map whose output runs along the columns and whose input runs down the rows. A
// workgroup takes a tile, and every 32 threads a patch of 4 by 8, so that both the loads and the
// stores of a subgroup fill whole sectors of memory.

const no_position = 0xffffffffu;

fn position_in_tile(group: u32, thread: u32) -> u32 {
  let piece = thread / 32;
  let across = group % params.tiles_across;
  let down = group / params.tiles_across % params.tiles_down;
  let column = ((across * ${strips} + piece % ${strips}) * 4 + thread % 4) * ${lanes};
  let row = (down * (8 / ${strips}) + piece / ${strips}) * 8 + thread / 4 % 8;
  if group >= params.groups || column >= params.columns || row >= params.rows {
    return no_position;
  }
  // Other axes lie between the rows and the columns, and outside both.
  let plane = group / params.tiles_across / params.tiles_down;
  let between = params.row_span / params.columns;
  return (plane / between * params.rows + row) * params.row_span +
         plane % between * params.columns + column;
}
