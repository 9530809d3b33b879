/* Sends the server the binaries that it asks for, from a thread of its own. */
#pragma once

#include "base/http_client.h"
#include "sampler/code_files.h"

typedef struct Uploader Uploader;

Uploader *uploader_new(const HttpClientOptions *options, GError **error);
/* Waits for the upload that is on its way, and gives up the rest. */
void uploader_free(Uploader *uploader);

/* The binaries of a heartbeat's request: those open now that have not been sent. */
json_t *uploader_offer(Uploader *uploader, const CodeFiles *files);
/* Takes the upload of a reply. Only a file that is being sampled is ever sent. */
void uploader_send(Uploader *uploader, const CodeFiles *files, const json_t *wanted);
