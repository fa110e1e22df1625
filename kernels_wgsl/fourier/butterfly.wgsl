// The transform of a few points, in registers.

const unit_roots${radix} = array(${roots});

fn butterfly${radix}(x: array<Complex, ${radix}>) -> array<Complex, ${radix}> {
  $if ${composite} {
    // As a matrix: down the columns, and then along the rows.
    $for c in ${columns} {
      let column$c = butterfly${rows}(array($for r in ${rows} { x[$r * ${columns} + $c], }));
    }
    $for r in ${rows} {
      let row$r = butterfly${columns}(array($for c in ${columns} {
        times_constant(column$c[$r], unit_roots${radix}[$r * $c]),
      }));
    }
    return array($for c in ${columns} { $for r in ${rows} { row$r[$c], } });
  } $else { $if ${pairs} {
    // An odd prime. Points j and -j share their cosines, and so do results k and -k.
    $for j in ${pairs} {
      let sum$j = x[$j + 1] + x[${radix} - 1 - $j];
      let difference$j = x[$j + 1] - x[${radix} - 1 - $j];
    }
    var y: array<Complex, ${radix}>;
    y[0] = x[0] $for j in ${pairs} { + sum$j };
    $for k in ${pairs} {
      $for j in ${pairs} { let root$k_$j = unit_roots${radix}[($j + 1) * ($k + 1) % ${radix}]; }
      let even$k = x[0] $for j in ${pairs} { + sum$j * root$k_$j.x };
      let odd$k = times_i(Complex() $for j in ${pairs} { + difference$j * root$k_$j.y });
      y[$k + 1] = even$k + odd$k;
      y[${radix} - 1 - $k] = even$k - odd$k;
    }
    return y;
  } $else {
    return array(x[0] + x[1], x[0] - x[1]);
  } }
}
