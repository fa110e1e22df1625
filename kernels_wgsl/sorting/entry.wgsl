// A key and a position as one number, so that no two elements of a row tie. The lowest word comes
// first. In a single word, the key and the position have half each.

$if ${one_word} {
  alias Entry = u32;
  fn entry_of(key: u32, position: u32) -> u32 { return (key << 16) | position; }
  fn key_in(entry: u32) -> u32 { return entry >> 16; }
  fn position_in(entry: u32) -> u32 { return entry & 0xffff; }
  fn precedes(a: u32, b: u32) -> bool { return a < b; }
} $else {
  fn entry_of(key: Bits, position: u32) -> Entry { return Entry(position, key); }
  fn position_in(entry: Entry) -> u32 { return entry.x; }
  $if ${two_words} {
    alias Entry = vec2u;
    fn key_in(entry: vec2u) -> u32 { return entry.y; }
    fn precedes(a: vec2u, b: vec2u) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }
  } $else {
    alias Entry = vec3u;
    fn key_in(entry: vec3u) -> vec2u { return entry.yz; }
    fn precedes(a: vec3u, b: vec3u) -> bool {
      return (a.z < b.z) | ((a.z == b.z) & ((a.y < b.y) | ((a.y == b.y) & (a.x < b.x))));
    }
  }
}

// For workgroup memory, where a vec3u would take four words.
$if ${three_words} {
  alias PackedEntry = array<u32, 3>;
  fn packed_entry(entry: Entry) -> PackedEntry { return array(entry.x, entry.y, entry.z); }
  fn unpacked_entry(words: PackedEntry) -> Entry { return Entry(words[0], words[1], words[2]); }
} $else {
  alias PackedEntry = Entry;
  fn packed_entry(entry: Entry) -> Entry { return entry; }
  fn unpacked_entry(entry: Entry) -> Entry { return entry; }
}
