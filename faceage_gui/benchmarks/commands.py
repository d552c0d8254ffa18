"""Command benchmarks: wall-clock time and peak memory of whole processes."""

from collections.abc import Iterator

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, measure_seconds

MAX_SECONDS_BY_SIZE = {12.0: 4.0}
MAX_PEAK_MB_BY_SIZE = {12.0: 1200.0, 48.0: 2500.0}


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    yield Metric("faceage --help", measure_seconds(lambda: context.run_command("--help")), "s", "command", at_most=0.3)
    image_path, project_path = context.scratch_directory / "aged.png", context.scratch_directory / "fitted.faceage"
    # Warm the JIT cache.
    context.run_command(
        "age", context.get_photo_path(context.megapixel_sizes[0]), "--to", 70, "--yaw", 15, "-o", image_path
    )
    for megapixels in context.megapixel_sizes:
        photo_path = context.get_photo_path(megapixels)
        for name, pose_options in (("faceage age", ()), ("faceage age --yaw", ("--yaw", 15))):
            process = context.run_command("age", photo_path, "--to", 70, *pose_options, "-o", image_path)
            yield Metric(name, process.seconds, "s", "command", megapixels, MAX_SECONDS_BY_SIZE.get(megapixels))
            yield Metric(
                f"{name}, peak memory",
                process.peak_mb,
                "MB",
                "command",
                megapixels,
                MAX_PEAK_MB_BY_SIZE.get(megapixels),
            )
        yield Metric(
            "faceage fit",
            context.run_command("fit", photo_path, "-o", project_path, "--overwrite").seconds,
            "s",
            "command",
            megapixels,
        )
        process = context.run_command("age", project_path, "--to", 70, "-o", image_path)
        yield Metric("faceage age on a project", process.seconds, "s", "command", megapixels)
    yield Metric(
        "faceage demo", context.run_command("demo", "-o", context.scratch_directory / "demo").seconds, "s", "command"
    )
