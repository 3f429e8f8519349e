//! The `cidr…` functions for IPv6.

use std::net::Ipv6Addr;

pub(super) struct Network {
    start: u128,
    bits: u32,
}

impl Network {
    pub(super) fn parse(text: &str) -> Option<Network> {
        let (address, bits) = text.split_once('/')?;
        let bits = bits.parse().ok().filter(|bits| *bits <= 128)?;
        Some(Network { start: address.parse::<Ipv6Addr>().ok()?.to_bits() & !last_offset(bits), bits })
    }

    pub(super) fn mask(&self) -> String {
        address(!last_offset(self.bits))
    }

    /// A negative number counts from the end.
    pub(super) fn host(&self, number: i64) -> Option<String> {
        let (last, distance) = (last_offset(self.bits), u128::from(number.unsigned_abs()));
        let offset = if number < 0 { last.checked_sub(distance - 1)? } else { distance };
        (offset <= last).then(|| address(self.start | offset))
    }

    pub(super) fn subnet(&self, new_bits: i64, number: u128) -> Option<String> {
        let bits = self.extended(new_bits).filter(|_| number >> new_bits == 0)?;
        Some(format!("{}/{bits}", address(self.start | number.unbounded_shl(128 - bits))))
    }

    pub(super) fn subnets(&self, lengths: &[i64]) -> Option<Vec<String>> {
        let mut taken = 0u128;
        let next = |&new_bits: &i64| {
            let size = last_offset(self.extended(new_bits).filter(|_| new_bits > 0)?) + 1;
            let number = taken.div_ceil(size);
            taken = (number + 1).saturating_mul(size);
            self.subnet(new_bits, number)
        };
        lengths.iter().map(next).collect()
    }

    /// Nomad extends a prefix by at most 32 bits at once.
    fn extended(&self, new_bits: i64) -> Option<u32> {
        Some(self.bits + u32::try_from(new_bits).ok().filter(|bits| *bits <= 32)?).filter(|bits| *bits <= 128)
    }
}

fn last_offset(bits: u32) -> u128 {
    u128::MAX.unbounded_shr(bits)
}

fn address(bits: u128) -> String {
    Ipv6Addr::from_bits(bits).to_canonical().to_string()
}
