//! The verbs `%e`, `%f` and `%g` of `format`, for the decimal that a number was written as.

/// The size of a number: `0.digits` times ten to the power of `point`. Zero has no digits.
struct Decimal {
    digits: Vec<u8>,
    point: i32,
}

/// `number` without its sign. `verb` is in lower case.
pub(crate) fn format(number: f64, verb: char, precision: Option<u16>) -> String {
    let mut decimal = Decimal::of(number.abs());
    let places = precision.map_or(6, i32::from);
    match verb {
        'f' => {
            decimal.round(decimal.point + places);
            decimal.fixed(places)
        }
        'e' => {
            decimal.round(1 + places);
            decimal.scientific(places)
        }
        _ => {
            if precision.is_some() {
                decimal.round(places.max(1));
            }
            let count = decimal.digits.len() as i32;
            if count == 0 || (-4..places.max(1)).contains(&(decimal.point - 1)) {
                decimal.fixed((count - decimal.point).max(0))
            } else {
                decimal.scientific(count - 1)
            }
        }
    }
}

impl Decimal {
    fn of(size: f64) -> Decimal {
        let text = format!("{size:e}");
        let (digits, exponent) = text.split_once('e').unwrap_or_default();
        let digits =
            digits.trim_end_matches('0').bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0');
        Decimal { digits: digits.collect(), point: exponent.parse().unwrap_or(0) + 1 }
    }

    fn round(&mut self, count: i32) {
        let Ok(count) = usize::try_from(count) else { return self.digits.clear() };
        let goes_up = match self.digits.get(count..) {
            None | Some([]) => return,
            Some([5]) => self.is_stored_higher().unwrap_or(count > 0 && self.digits[count - 1] % 2 == 1),
            Some([next, ..]) => *next >= 5,
        };
        self.digits.truncate(count);
        while self.digits.last() == Some(if goes_up { &9 } else { &0 }) {
            self.digits.pop();
        }
        match self.digits.last_mut() {
            _ if !goes_up => {}
            Some(last) => *last += 1,
            None => (self.digits, self.point) = (vec![1], self.point + 1),
        }
    }

    /// Which way HCL rounds the number to its 512 bits, since that settles a tie. `None` if they hold it exactly.
    fn is_stored_higher(&self) -> Option<bool> {
        let whole = self.digits.iter().fold(0, |sum, &digit| sum * 10 + u128::from(digit));
        let places = u32::try_from(self.digits.len() as i32 - self.point).ok()?;
        let fives = 5u128.checked_pow(places)?;
        let shift = 511 - (whole as f64 / fives as f64).log2().floor() as i32;
        let rest = (0..shift).try_fold(whole % fives, |rest, _| Some(rest.checked_mul(2)? % fives))?;
        (rest != 0).then_some(rest > fives / 2)
    }

    fn spell(&self, indexes: std::ops::Range<i32>) -> String {
        let digit = |index| usize::try_from(index).ok().and_then(|index| self.digits.get(index).copied());
        indexes.map(|index| char::from(b'0' + digit(index).unwrap_or(0))).collect()
    }

    fn fraction(&self, start: i32, places: i32) -> String {
        if places == 0 { String::new() } else { format!(".{}", self.spell(start..start + places)) }
    }

    fn fixed(&self, places: i32) -> String {
        self.spell((self.point - 1).min(0)..self.point) + &self.fraction(self.point, places)
    }

    fn scientific(&self, places: i32) -> String {
        format!("{}{}e{:+03}", self.spell(0..1), self.fraction(1, places), self.point - 1)
    }
}
