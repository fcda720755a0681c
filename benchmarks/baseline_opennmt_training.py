"""Time OpenNMT-py 2.3.0's training. `training_speed.py` runs this in the baseline environment.

Usage: baseline_opennmt_training.py WARMUP_STEPS SECONDS ONMT_TRAIN_OPTIONS...
Prints pairs per second after the warm-up, counting training steps only, and saves the model.
"""

import os
import sys
import time

from onmt.bin import train
from onmt.trainer import Trainer

warmup_steps, seconds = int(sys.argv[1]), float(sys.argv[2])
train_step = Trainer._gradient_accumulation
steps = []


def run_timed_step(trainer, batches, *arguments):
    start_time = time.perf_counter()
    train_step(trainer, batches, *arguments)
    steps.append((sum(batch.batch_size for batch in batches), time.perf_counter() - start_time))
    pair_count, elapsed_seconds = (sum(step[i] for step in steps[warmup_steps:]) for i in (0, 1))
    if elapsed_seconds >= seconds:
        trainer.model_saver.save(0)
        print(pair_count / elapsed_seconds, flush=True)
        os._exit(0)


Trainer._gradient_accumulation = run_timed_step
del sys.argv[1:3]
train.main()
