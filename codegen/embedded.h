/* The runtime and the shipped strategies, which the build copies into the binary. */
#pragma once

typedef struct {
    const char *path; /* such as "strategies/simple.stg" */
    const char *text;
} EmbeddedFile;

/* Ends with a NULL path. */
extern const EmbeddedFile embedded_files[];

/* The text of a file that is known to be there. */
const char *embedded_text(const char *path);
