// One step of Stockham's algorithm within a workgroup: it joins ${radix} transforms of length
// ${done} into one. The first stage reads the array, and the last writes it.

fn stage${stage}(thread: u32, first_line: u32) {
  const per_line = ${points}u / ${radix};
  const butterflies = per_line * ${lines};

  // Idle threads repeat the last butterfly, since a branch would keep loads from overlapping.
  $for t in ${turns} {
    let number$t = min(thread + $t * 256, butterflies - 1);
    $if ${across} {
      let line$t = number$t % ${lines};
      let point$t = number$t / ${lines};
    } $else {
      let line$t = number$t / per_line;
      let point$t = number$t % per_line;
    }
    let place$t = line_at(min(first_line + line$t, params.line_count - 1));
    let phase$t = point$t % ${done};
    $if ${first} {
      let x$t = array($for r in ${radix} { fetch_point(place$t, point$t + $r * per_line), });
    } $else {
      let at$t = line$t * ${points} + point$t;
      let x$t = array(held[swizzled(at$t)], $for r in ${others} {
        times(held[swizzled(at$t + ($r + 1) * per_line)],
              unpack_point(read_stage_factors(($r + 1) * ${done} + phase$t))),
      });
    }
  }
  $if ${first} {} $else { $if ${last} {} $else { workgroupBarrier(); } }

  $for t in ${turns} {
    if thread + $t * 256 < butterflies && first_line + line$t < params.line_count {
      let y = butterfly${radix}(x$t);
      let start = (point$t - phase$t) * ${radix} + phase$t;
      $for r in ${radix} {
        $if ${last} {
          put_point(place$t, start + $r * ${done}, y[$r]);
        } $else {
          held[swizzled(line$t * ${points} + start + $r * ${done})] = y[$r];
        }
      }
    }
  }
  $if ${last} {} $else { workgroupBarrier(); }
}
