// One pass of a reduction. A team's members take turns along its part of the reduced axes, each
// with an accumulator for each lane, and then merge what they hold.

$if ${positional} {
  struct Partial { value: ${T}, position: u32 }

  fn start_at(position: u32) -> Partial { return Partial(identity_value(), position); }

  fn shuffle_Partial(x: Partial, mask: u32) -> Partial {
    return Partial(shuffle_${T}(x.value, mask), shuffle_u32(x.position, mask));
  }

  fn beats(a: ${T}, b: ${T}) -> bool {
    return ${operator}(a, b) $if ${is_float} { | (isnan_${T}(a) & !isnan_${T}(b)) };
  }

  fn choose(a: Partial, b: Partial, second: bool) -> Partial {
    return Partial(select(a.value, b.value, second), select(a.position, b.position, second));
  }

  fn merge(a: Partial, b: Partial) -> Partial {
    let first_of_tie = !beats(a.value, b.value) & (b.position < a.position);
    return choose(a, b, beats(b.value, a.value) | first_of_tie);
  }

  // Positions only grow along a lane, so a tie keeps the earlier.
  fn advance(a: Partial, value: ${T}, position: u32) -> Partial {
    return choose(a, Partial(value, position), beats(value, a.value));
  }
} $else {
  struct Partial { value: ${T} }

  fn start_at(position: u32) -> Partial { return Partial(identity_value()); }
  fn shuffle_Partial(x: Partial, mask: u32) -> Partial {
    return Partial(shuffle_${T}(x.value, mask));
  }
  fn merge(a: Partial, b: Partial) -> Partial { return Partial(${operator}(a.value, b.value)); }
  fn advance(a: Partial, value: ${T}, position: u32) -> Partial { return merge(a, Partial(value)); }
}

fn identity_value() -> ${T} { return decode_${dtype}(extract${size}(vec4u(identity(), 0, 0), 0)); }

fn deliver(result: Partial, kept: u32, part: u32) {
  $if ${is_last} {
    write_output(params.output_start + kept_output(kept),
                 $if ${positional} { vec2u(result.position, 0) }
                 $else { finish(0, encode_${dtype}(result.value)).y0 });
  } $else {
    store_values(kept_values(kept) + part * params.part_stride, result.value);
    $if ${positional} {
      store_positions(kept_positions(kept) + part * params.part_stride, result.position);
    }
  }
}

const lanes_along = $if ${lanes_are_outputs} { 1u } $else { ${lanes}u };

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
  // If no value beats the identity, the lane's first position is the answer. Those of idle lanes
  // lie past the end and lose every tie.
  $for lane in ${lanes} {
    var partial$lane = start_at($if ${has_origins} { ~0u } $else { first + $lane % lanes_along });
  }
  // Counted in turns, since a position one stride past the last could overflow.
  for (var turn = 0u; turn < params.steps; turn += ${unroll}) {
    let start = first + turn * stride;
    if start >= end { break; }
    // Several loads are in flight before the first is used. One past the end repeats the first.
    $for u in ${unroll} {
      let place$u = select(start, start + $u * stride, start + $u * stride < end);
      $for i in ${inputs} {
        let x$i_$u = $if ${lanes_are_outputs} {
          read_lanes_in$i(params.in$i_start + reduced_in$i(place$u), kept);
        } $else {
          read_lanes_in$i(params.in$i_start + kept_in$i(kept), place$u);
        }
      }
    }
    $for u in ${unroll} {
      $for lane in ${lanes} {
        if start + $u * stride < end &&
           ($lane % lanes_along == 0 || place$u + $lane < params.reduced_count) {
          let value = decode_${dtype}(element(0 $for i in ${inputs} { , x$i_$u[$lane] }).y0);
          $if ${has_origins} {
            let origin = read_lanes_origins(kept_origins(kept), place$u)[$lane];
            partial$lane = merge(partial$lane, Partial(value, origin));
          } $else {
            partial$lane = advance(partial$lane, value, place$u + $lane % lanes_along);
          }
        }
      }
    }
  }

  $if ${lanes_are_outputs} {
    $for lane in ${lanes} { let result$lane = team_merge(partial$lane, place); }
  } $else {
    var own = start_at(~0u);
    $for lane in ${lanes} { own = merge(own, partial$lane); }
    let result0 = team_merge(own, place);
  }
  if has_output && place.member == 0 {
    $for lane in ${output_lanes} { deliver(result$lane, kept + $lane, part); }
  }
}
