"""`faceage batch` as a whole process, on small photos."""

from collections.abc import Iterator

from faceage_gui.benchmarks.harness import BenchmarkContext, Metric, ProcessResult
from faceage_gui.io.tables import write_table


def run_benchmarks(context: BenchmarkContext) -> Iterator[Metric]:
    megapixels, photo_count = context.megapixel_sizes[0], 30 if context.is_quick else 100

    def run_batch(row_count: int, target_ages: str) -> ProcessResult:
        manifest_path = context.scratch_directory / "manifest.csv"
        write_table(manifest_path, ["file"], [[context.get_photo_path(megapixels).name]] * row_count)
        return context.run_command(
            "batch",
            manifest_path,
            "--to",
            target_ages,
            "-o",
            context.scratch_directory / f"batch-{row_count}-{target_ages}",
        )

    run_batch(1, "6,70")  # warm the JIT cache
    process = run_batch(photo_count, "70")
    yield Metric(
        f"{photo_count} photos to one age", photo_count / process.seconds, "photos/s", "command", megapixels, at_least=2
    )
    yield Metric(f"{photo_count} photos, peak memory of a worker", process.peak_mb, "MB", "command", megapixels)
    yield Metric(
        f"{photo_count} photos, all done already", run_batch(photo_count, "70").seconds, "s", "command", megapixels
    )
    photos_per_second = photo_count / run_batch(photo_count, "6,45,75").seconds
    yield Metric(
        f"{photo_count} photos to three ages", photos_per_second, "photos/s", "command", megapixels, at_least=2
    )
