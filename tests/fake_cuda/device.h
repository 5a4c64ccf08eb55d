/* The cards, and which of them this process sees. A card's number is the same in all processes;
 * a device is an ordinal, which CUDA_VISIBLE_DEVICES decides. */
#ifndef ALLFOLD_FAKE_CUDA_DEVICE_H
#define ALLFOLD_FAKE_CUDA_DEVICE_H

#include <cuda.h>
#include <stdbool.h>

enum { MOST_DEVICES = 16 };

/* Reads the settings; for cuInit. */
void devices_find(void);

/* 0 until cuInit has succeeded. */
int device_count(void);

bool device_is_under_mps(void);

int device_card(CUdevice device);

/* A card's ordinal, or -1 if this process cannot see it. */
CUdevice device_of_card(int card);

#endif
