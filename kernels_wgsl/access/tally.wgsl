fn add_to_${name}(index: u32, amount: u32) -> u32 { return atomicAdd(&${buffer}[index], amount); }
