// One pass of a reduction. A team's members take turns along its part of the reduced axes, and then
// merge what they hold. A file of reductions/ says what that is: it declares Partial,
// empty_partial, fields_of, merge and take.

// A Partial's members, but for a position.
alias Fields = array<${T}, ${fields}>;

// What one turn gives one Partial. From `size` on, the terms are the identity.
struct Batch {
  terms: array<array<${T}, ${terms}>, ${batch}>,
  size: u32,
  start: u32,
  stride: u32,
}

const lanes_along = ${lanes_along}u;

fn position_in(batch: Batch, k: u32) -> u32 {
  return batch.start + k / lanes_along * batch.stride + k % lanes_along;
}

fn identity_value() -> ${T} { return decode_${dtype}(extract${size}(vec4u(identity(), 0, 0), 0)); }

fn shuffle_Partial(a: Partial, mask: u32) -> Partial {
  return Partial($for f in ${fields} { shuffle_${T}(fields_of(a)[$f], mask), }
                 $if ${positional} { shuffle_u32(a.position, mask) });
}

fn deliver(result: Partial, kept: u32, part: u32) {
  $if ${is_last} {
    $if ${positional} {
      write_out0(params.out0_start + kept_out0(kept), vec2u(result.position, 0));
    } $else {
      let values = $if ${has_results} { results_of(result) } $else { fields_of(result) };
      let finished = finish(0 $for i in ${totals} { , encode_${dtype}(values[$i]) });
      $for i in ${outputs} { write_out$i(params.out$i_start + kept_out$i(kept), finished.y$i); }
    }
  } $else {
    let index = kept_values(kept) + part * params.part_stride;
    $for f in ${fields} { store_values(index + $f * params.field_stride, fields_of(result)[$f]); }
    $if ${positional} { store_positions(index, result.position); }
  }
}

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let part = place.group / params.groups_per_part;
  let kept = (place.group % params.groups_per_part * params.teams + place.team) * ${output_lanes};
  let has_output = kept < params.kept_count;

  // The parts interleave, so that all workgroups sweep through memory together.
  let width = params.team_size * lanes_along;
  let stride = width * params.parts;
  let first = part * width + place.member * lanes_along;
  let end = select(0, params.reduced_count, has_output);
  $for o in ${output_lanes} { var partial$o = empty_partial(); }
  // Counted in turns, since a position one stride past the last could overflow.
  for (var turn = 0u; turn < params.steps; turn += ${unroll}) {
    let start = first + turn * stride;
    if start >= end { break; }
    // Several loads are in flight before the first is used. One past the end repeats the first.
    $for u in ${unroll} {
      let is_inside$u = start + $u * stride < end;
      let place$u = select(start, start + $u * stride, is_inside$u);
      $if ${resumes} {
        let index$u = kept_in0(kept) + reduced_in0(place$u);
        let earlier$u = Partial(
            $for f in ${fields} { load_in0(index$u + $f * params.in0_field_stride), }
            $if ${positional} { load_origins(index$u) });
      } $else {
        $for i in ${inputs} {
          let x$i_$u = $if ${lanes_are_outputs} {
            read_lanes_in$i(params.in$i_start + reduced_in$i(place$u), kept);
          } $else {
            read_lanes_in$i(params.in$i_start + kept_in$i(kept), place$u);
          }
        }
      }
    }
    $if ${resumes} {
      $for u in ${unroll} { if is_inside$u { partial0 = merge(partial0, earlier$u); } }
    } $else {
      $for o in ${output_lanes} {
        var batch$o = Batch();
        batch$o.start = start;
        batch$o.stride = stride;
        $for u in ${unroll} { $for a in ${lanes_along} { {
          let counts = is_inside$u $if ${ragged} { & (place$u + $a < end) };
          // Lanes past the end hold anything, which must not raise a fault.
          let values = element(0 $for i in ${inputs} {
            , $if ${ragged} { select(x$i_$u[0], x$i_$u[$a], counts) } $else { x$i_$u[$o + $a] }
          });
          batch$o.terms[$u * lanes_along + $a] = array($for t in ${terms} {
            select(identity_value(), decode_${dtype}(values.y$t), counts),
          });
          batch$o.size += u32(counts);
        } } }
        partial$o = take(partial$o, batch$o);
      }
    }
  }

  $for o in ${output_lanes} { let result$o = team_merge(partial$o, place); }
  if has_output && place.member == 0 {
    $for o in ${output_lanes} { deliver(result$o, kept + $o, part); }
  }
}
