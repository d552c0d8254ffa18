from threading import Event

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from faceage_gui.ui.widgets.slider import Slider
from faceage_gui.ui.workers import CoalescingWorker, WorkerPool
from support.window import drag_slider, wait_until


def test_coalescing_worker_skips_superseded_jobs(themed_application):
    pool, computed, delivered, resume_event = WorkerPool(themed_application), [], [], Event()
    worker = CoalescingWorker(pool, delivered.append, delivered.append)

    def compute_value(value):
        resume_event.wait(60)
        computed.append(value)
        return value

    for value in range(50):
        worker.submit_job(lambda value=value: compute_value(value))
    resume_event.set()
    wait_until(lambda: not pool.is_busy)
    assert computed == delivered == [0, 49]

    worker.submit_job(lambda: compute_value("stale"))
    worker.discard_jobs()
    worker.submit_job(lambda: compute_value("fresh"))
    wait_until(lambda: not pool.is_busy)
    assert delivered == [0, 49, "fresh"]


def test_slider_commits_once_per_drag_key_or_typed_number(themed_application, qtbot):
    slider, dragged, committed = Slider("Hump", -5, 5, step=0.1, unit="mm", default=0), [], []
    qtbot.addWidget(slider)
    slider.resize(300, 50)
    slider.show()
    slider.value_dragged.connect(dragged.append)
    slider.value_committed.connect(committed.append)
    slider.set_value(1)
    drag_slider(slider, 4)
    assert len(dragged) == 3
    QTest.keyClick(slider.track, Qt.Key.Key_Right)
    slider.spin_box.selectAll()
    QTest.keyClicks(slider.spin_box, "-2.5\r")
    QTest.mouseDClick(slider.label, Qt.MouseButton.LeftButton)
    assert committed == [4, 4.1, -2.5, 0]
