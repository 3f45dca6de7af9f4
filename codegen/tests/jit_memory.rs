//! What the JIT does to the memory of its process. Each test has the process to itself.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_code, reason = "the tests call compiled code")]

use std::io::{Read, Write};
use std::sync::Mutex;

use seldag::jit::{Function, Jit};

static ALONE: Mutex<()> = Mutex::new(());

/// A function that gives `value` at its first call, from code, a constant and a variable. It takes `room` bytes.
fn giving(jit: &Jit, value: i32, room: usize) -> Function<fn() -> i32> {
    let text = format!(
        "@zero = internal global i32 0  @one = internal constant i32 1
        define i32 @f() align {room} {{
          %a = atomicrmw add ptr @zero, i32 1 monotonic  %b = load volatile i32, ptr @one
          %c = mul i32 %b, {value}  %d = add i32 %a, %c  ret i32 %d
        }}"
    );
    // SAFETY: it touches only its own globals.
    unsafe { jit.add_text(&text).unwrap().function("f") }.unwrap()
}

fn churn(jit: &Jit, mut values: std::ops::Range<i32>, room: usize) -> bool {
    values.all(|value| giving(jit, value, room).call() == value)
}

#[test]
fn neither_side_of_a_fork_disturbs_the_code_of_the_other() {
    let (_alone, jit) = (ALONE.lock().unwrap(), Jit::new().unwrap());
    let inherited = giving(&jit, -1, 16);
    let (mut parent_end, mut child_end) = std::os::unix::net::UnixStream::pair().unwrap();
    // SAFETY: no other test is running, so no lock is held that the child needs, and the child never returns.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let own = giving(&jit, -2, 16);
        let has_waited = child_end.write_all(&[0]).and_then(|()| child_end.read_exact(&mut [0])).is_ok();
        let is_well = has_waited && (inherited.call(), own.call()) == (-1, -2) && churn(&jit, 100..150, 1024);
        // SAFETY: it takes no pointer.
        unsafe { libc::_exit(i32::from(!is_well)) };
    }
    drop((inherited, child_end));
    parent_end.read_exact(&mut [0]).unwrap();
    assert!(churn(&jit, 0..50, 1024));
    let later = giving(&jit, -3, 16);
    parent_end.write_all(&[0]).unwrap();
    let mut status = -1;
    // SAFETY: the pointer is to a variable.
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!((status, later.call()), (0, -3));
}

/// The resident KiB and the mappings of this process.
fn footprint() -> (usize, usize) {
    let [status, maps] = ["status", "maps"].map(|name| std::fs::read_to_string(format!("/proc/self/{name}")).unwrap());
    let resident = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
    (resident.parse().unwrap(), maps.lines().count())
}

/// Runs `rounds` on each of two threads, after a tenth as many to warm up, beside a function that stays.
fn assert_flat(rounds: i32, room: usize) {
    let (_alone, jit) = (ALONE.lock().unwrap(), Jit::new().unwrap());
    let kept = giving(&jit, 7, 16);
    let [before, after] = [rounds / 10, rounds].map(|rounds| {
        std::thread::scope(|scope| {
            let threads = [0..rounds, -rounds..0].map(|values| scope.spawn(|| churn(&jit, values, room)));
            assert!(threads.into_iter().all(|thread| thread.join().unwrap()));
        });
        footprint()
    });
    println!("KiB and mappings: {before:?}, then {after:?}");
    // The function that stays keeps the first arena's mappings.
    assert!(after.0 <= before.0 + 1024 && after.1 <= before.1 + 5);
    assert_eq!(kept.call(), 7);
}

#[test]
fn the_pages_and_the_mappings_of_dropped_modules_go_back() {
    assert_flat(3_000, 4096);
}

#[test]
#[ignore = "needs an optimised build"]
fn two_hundred_thousand_rounds_leave_memory_flat() {
    assert_flat(100_000, 16);
}
