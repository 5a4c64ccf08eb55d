/* A tag tells one communicator's messages to this rank from all others'. */
#ifndef ALLFOLD_BASE_TAGS_H
#define ALLFOLD_BASE_TAGS_H

/* Each stands for two of the 32,768 that MPI promises: see `struct transfer`. */
enum { TAG_COUNT = 16384, NO_TAG = -1 };

/* NO_TAG if all are taken. Put it back only if no message can still come. */
int tag_take(void);
void tag_put_back(int tag);

#endif
