//! Times five kernels from the bytes of a module to a first result, and then a later launch, with seldag and with the
//! first OpenCL device for the CPU. It needs `clang-22`. For PoCL set `POCL_KERNEL_CACHE=0`, or nothing is compiled.

use std::error::Error;
use std::process::Command;
use std::time::Instant;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::types::CL_BLOCKING;
use seldag::kernel::{Argument, Program, Range};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const KERNELS: [&str; 5] = ["saxpy", "matrix", "mandelbrot", "reduction", "maths"];
/// The work-items of a problem are a square with one of these sides.
const SIDES: [usize; 2] = [128, 512];
const GROUP_SIZE: usize = 64;

/// Milliseconds, and the sum of the output.
struct Figures {
    first_result: f64,
    launch: f64,
    sum: f64,
}

/// The time from `start` to the end of a first launch, and the median of nine more.
fn time(start: Instant, mut launch: impl FnMut() -> Result<()>) -> Result<(f64, f64)> {
    let mut since = |start: Instant| launch().map(|()| start.elapsed().as_secs_f64() * 1e3);
    let first = since(start)?;
    let mut later = (0..9).map(|_| since(Instant::now())).collect::<Result<Vec<_>>>()?;
    later.sort_by(f64::total_cmp);
    Ok((first, later[4]))
}

fn with_seldag(module: &[u8], input: &[f32]) -> Result<Figures> {
    let mut output = vec![1f32; input.len()];
    let range = Range { global_size: &[input.len() as u64], local_size: Some(&[GROUP_SIZE as u64]), offset: None };
    let start = Instant::now();
    let program = Program::new(module)?;
    let arguments = [Argument::input(input), Argument::buffer(&mut output)];
    // SAFETY: both buffers have a float for each work-item.
    let (first_result, launch) = time(start, || Ok(unsafe { program.launch("run", range, &arguments) }?))?;
    Ok(Figures { first_result, launch, sum: output.into_iter().map(f64::from).sum() })
}

fn with_driver(context: &Context, module: &[u8], input: &[f32]) -> Result<Figures> {
    let (queue, mut output) = (CommandQueue::create_default_with_properties(context, 0, 0)?, vec![1f32; input.len()]);
    // SAFETY: likewise, and every transfer blocks.
    unsafe {
        let buffer = |contents: &[f32]| -> Result<_> {
            let mut buffer = Buffer::<f32>::create(context, CL_MEM_READ_WRITE, input.len(), std::ptr::null_mut())?;
            queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, contents, &[])?;
            Ok(buffer)
        };
        let (source, destination) = (buffer(input)?, buffer(&output)?);
        let start = Instant::now();
        let program = opencl3::program::Program::create_and_build_from_il(context, module, "")?;
        let kernel = Kernel::create(&program, "run")?;
        let (first_result, launch) = time(start, || {
            let mut launch = ExecuteKernel::new(&kernel);
            launch
                .set_arg(&source)
                .set_arg(&destination)
                .set_global_work_size(input.len())
                .set_local_work_size(GROUP_SIZE);
            Ok(launch.enqueue_nd_range(&queue)?.wait()?)
        })?;
        queue.enqueue_read_buffer(&destination, CL_BLOCKING, 0, &mut output, &[])?;
        Ok(Figures { first_result, launch, sum: output.into_iter().map(f64::from).sum() })
    }
}

fn main() -> Result<()> {
    let device = *get_all_devices(CL_DEVICE_TYPE_CPU)?.first().ok_or("there is no OpenCL device for the CPU")?;
    let context = Context::from_device(&Device::new(device))?;
    println!("kernel      side   first result, ms: seldag   driver  sooner by    launch, ms: seldag   driver");
    // The first line is apart from the others, since the driver does some work only once in a process.
    let problems = SIDES.into_iter().flat_map(|side| KERNELS.map(|name| (name, side)));
    for (name, side) in [("saxpy", 8)].into_iter().chain(problems) {
        let input: Vec<f32> = (0..side * side).map(|index| (index % 97) as f32 / 97.0).collect();
        let (source, size) = (concat!(env!("CARGO_MANIFEST_DIR"), "/src/kernels.cl"), format!("-DSIDE={side}"));
        let flags = ["--target=spirv64", "-cl-std=CL1.2", "-O2", "-c", "-o", "-", &size, "-D", name, source];
        let module = Command::new("clang-22").args(flags).output()?.stdout;
        let (ours, theirs) = (with_seldag(&module, &input)?, with_driver(&context, &module, &input)?);
        assert!((ours.sum / theirs.sum - 1.0).abs() < 1e-3, "the results of {name} disagree");
        let (first, sooner) = (ours.first_result, theirs.first_result / ours.first_result);
        println!(
            "{name:<12}{side:>4}{first:>27.2}{:>9.1}{sooner:>11.1}{:>22.2}{:>9.2}",
            theirs.first_result, ours.launch, theirs.launch
        );
    }
    Ok(())
}
