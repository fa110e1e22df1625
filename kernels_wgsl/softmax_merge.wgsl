// Merges the peaks and totals of each row's parts into the place of the first part's.

@compute @workgroup_size(256)
fn main(invocation: Invocation) {
  let place = team_place(invocation);
  if place.group >= params.groups { return; }
  let row = place.group * params.teams + place.team;
  let parts = select(0, params.parts, row < params.rows);
  let first = row * params.parts;

  var peak = lowest_peak();
  for (var part = place.member; part < parts; part += params.team_size) {
    peak = larger(peak, load_peaks(first + part));
  }
  peak = team_larger(peak, place);
  var total = ${T}();
  for (var part = place.member; part < parts; part += params.team_size) {
    total += load_totals(first + part) * exp_${T}(load_peaks(first + part) - peak);
  }
  total = team_add_${T}(total, place);
  // No other member reads the first part.
  if parts > 0 && place.member == 0 {
    store_peaks(first, peak);
    store_totals(first, total);
  }
}
