//! Runs the tests that an OpenCL source file holds in a `/*! … !*/` comment, in piglit's format.

use std::collections::HashMap;
use std::ffi::CString;

use seldag::kernel::{Argument, Program, Range};
use seldag::spirv::KernelParameter;

const BUFFER_ALIGN: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Number {
    Integer(i128),
    Float(f64),
}

/// `int4`, `half` and so on.
#[derive(Clone, Copy)]
struct Type {
    bytes: usize,
    lanes: usize,
    is_float: bool,
}

impl Type {
    fn parse(name: &str) -> Self {
        let lane = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let bytes = match lane.trim_start_matches('u') {
            "char" => 1,
            "short" | "half" => 2,
            "int" | "float" => 4,
            _ => 8,
        };
        Self {
            bytes,
            lanes: name[lane.len()..].parse().unwrap_or(1),
            is_float: ["half", "float", "double"].contains(&lane),
        }
    }

    /// The bits of a number's text. The C library reads it, as in piglit.
    fn bits(self, text: &str) -> u64 {
        let (text, end) = (CString::new(text).unwrap(), std::ptr::null_mut());
        // SAFETY: both take any string.
        let (integer, float) = unsafe { (libc::strtoull(text.as_ptr(), end, 0), libc::strtod(text.as_ptr(), end)) };
        match (self.is_float, self.bytes) {
            (false, _) => integer & (u64::MAX >> (64 - 8 * self.bytes)),
            (true, 2) => half::f16::from_f64(float).to_bits().into(),
            (true, 4) => (float as f32).to_bits().into(),
            (true, _) => float.to_bits(),
        }
    }

    fn number(self, bits: u64) -> Number {
        match (self.is_float, self.bytes) {
            (false, _) => Number::Integer(bits.into()),
            (true, 2) => Number::Float(half::f16::from_bits(bits as u16).into()),
            (true, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (true, _) => Number::Float(f64::from_bits(bits)),
        }
    }
}

/// An `arg_in` or `arg_out` line.
struct Data {
    ty: Type,
    /// In elements, for a buffer.
    length: Option<usize>,
    /// The lanes, to be repeated; none for `NULL`.
    lanes: Vec<u64>,
    tolerance: f64,
    is_in_ulps: bool,
}

impl Data {
    fn parse(line: &str) -> (usize, Self) {
        let (line, tolerance) = line.split_once("tolerance").unwrap_or((line, "0"));
        let mut words = line.split_whitespace().filter(|word| !["buffer", "repeat", "NULL"].contains(word));
        let (index, ty) = (words.next().unwrap().parse().unwrap(), words.next().unwrap());
        let (ty, length) =
            ty.split_once('[').map_or((ty, None), |(ty, rest)| (ty, rest.trim_end_matches(']').parse().ok()));
        let (ty, is_in_ulps) = (Type::parse(ty), tolerance.contains("ulp"));
        let tolerance = tolerance.split_whitespace().next().unwrap().parse().unwrap();
        (index, Self { ty, length, lanes: words.map(|word| ty.bits(word)).collect(), tolerance, is_in_ulps })
    }

    fn size(&self) -> usize {
        self.length.unwrap_or(1) * self.ty.lanes.next_power_of_two() * self.ty.bytes
    }

    /// Each lane's place in memory, and its bits.
    fn places(&self) -> impl Iterator<Item = (std::ops::Range<usize>, u64)> {
        let Type { bytes, lanes, .. } = self.ty;
        let starts = (0..self.length.unwrap_or(1) * lanes)
            .map(move |at| (at / lanes * lanes.next_power_of_two() + at % lanes) * bytes);
        starts.map(move |start| start..start + bytes).zip(self.lanes.iter().copied().cycle())
    }

    fn check(&self, memory: &[u8]) -> Result<(), String> {
        for (place, expected_bits) in self.places() {
            let bits = memory[place.clone()].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let (found, expected) = (self.ty.number(bits), self.ty.number(expected_bits));
            let is_close = match (found, expected) {
                (Number::Float(a), Number::Float(b)) if a == b || a.is_nan() && b.is_nan() => true,
                (Number::Float(a), Number::Float(b)) if !self.is_in_ulps => (a - b).abs() <= self.tolerance,
                _ => bits.abs_diff(expected_bits) as f64 <= self.tolerance,
            };
            if !is_close {
                return Err(format!("byte {} holds {found:?}, not {expected:?}", place.start));
            }
        }
        Ok(())
    }
}

/// A `[test]` section, after the lines of `[config]`.
struct Test<'a>(Vec<(&'a str, &'a str)>);

impl Test<'_> {
    fn setting(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|line| line.0 == key).map(|line| line.1)
    }

    fn data(&self, key: &str) -> HashMap<usize, Data> {
        self.0.iter().filter(|line| line.0 == key).map(|line| Data::parse(line.1)).collect()
    }

    fn run(&self, program: &Program) -> Result<(), String> {
        let dimensions = self.setting("dimensions").map_or(1, |text| text.parse().unwrap());
        let sizes =
            |key| Some(self.setting(key)?.split_whitespace().take(dimensions).map(|it| it.parse().unwrap()).collect());
        let [global, local, offset]: [Option<Vec<u64>>; 3] = ["global_size", "local_size", "global_offset"].map(sizes);
        let range = Range {
            global_size: global.as_deref().unwrap_or(&[1]),
            local_size: local.as_deref(),
            offset: offset.as_deref(),
        };
        let name = self.setting("kernel_name").ok_or("it names no kernel")?;
        let kernel = program.kernels().iter().find(|kernel| kernel.name == name).ok_or("there is no such kernel")?;
        let (inputs, outputs) = (self.data("arg_in"), self.data("arg_out"));
        let described = (0..kernel.parameters.len()).map(|index| inputs.get(&index).or(outputs.get(&index)));
        let described: Vec<&Data> = described.collect::<Option<_>>().ok_or("an argument is missing")?;

        let mut storage: Vec<_> = described.iter().map(|data| vec![0u8; data.size() + 2 * BUFFER_ALIGN]).collect();
        let mut memory = Vec::new();
        for (storage, data) in storage.iter_mut().zip(&described) {
            let start = storage.as_ptr().align_offset(BUFFER_ALIGN);
            memory.push(&mut storage[start..][..data.size()]);
        }
        for (&index, data) in inputs.iter().filter(|it| *it.0 < described.len()) {
            data.places()
                .for_each(|(place, bits)| memory[index][place].copy_from_slice(&bits.to_le_bytes()[..data.ty.bytes]));
        }
        let arguments =
            memory.iter_mut().zip(&kernel.parameters).enumerate().map(|(index, (memory, kind))| match kind {
                KernelParameter::Local => Argument::local(memory.len() as u64),
                KernelParameter::Value(_) => Argument::bytes(memory),
                _ if described[index].lanes.is_empty() && !outputs.contains_key(&index) => Argument::null(),
                _ => Argument::buffer(memory),
            });
        // SAFETY: the test says that the kernel takes these.
        unsafe { program.launch(name, range, &arguments.collect::<Vec<_>>()) }
            .map_err(|error| error.message().to_owned())?;
        outputs.iter().try_for_each(|(&index, data)| {
            data.check(memory[index]).map_err(|problem| format!("argument {index}: {problem}"))
        })
    }
}

/// Runs each test of a source file on the module made of it, and gives its name and outcome.
pub fn run(source: &str, module: &[u8]) -> Vec<(String, Result<(), String>)> {
    let comment =
        source.split_once("/*!").and_then(|(_, rest)| rest.split_once("!*/")).map_or("", |(comment, _)| comment);
    let lines = comment.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let text = lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let settings = |section| {
        str::lines(section).filter_map(|line| line.split_once(':')).map(|(key, value)| (key.trim(), value.trim()))
    };
    let mut sections = text.split("[test]");
    let config = sections.next().unwrap_or_default();
    let program = Program::new(module).map_err(|error| error.message().to_owned());
    let outcome = |test: Test<'_>| {
        let result = program.as_ref().map_err(String::clone).and_then(|program| test.run(program));
        (test.setting("name").unwrap_or_default().to_owned(), result)
    };
    sections.map(|section| outcome(Test(settings(config).chain(settings(section)).collect()))).collect()
}
