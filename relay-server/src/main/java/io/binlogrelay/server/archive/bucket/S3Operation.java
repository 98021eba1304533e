package io.binlogrelay.server.archive.bucket;

import io.binlogrelay.server.status.Counter;

/** A kind of request: how messages name it, the IAM action that allows it, and where it is counted. */
enum S3Operation {
    LIST("list", "s3:ListBucket", Counter.ARCHIVE_LISTS),
    LIST_UPLOADS("list the uploads of", "s3:ListBucketMultipartUploads", Counter.ARCHIVE_LISTS),
    GET("read from", "s3:GetObject", Counter.ARCHIVE_GETS),
    PUT("write to", "s3:PutObject", Counter.ARCHIVE_PUTS),
    DELETE("delete from", "s3:DeleteObject", Counter.ARCHIVE_DELETES),
    ABORT("abort an upload to", "s3:AbortMultipartUpload", Counter.ARCHIVE_DELETES);

    final String verb;
    final String action;
    final Counter counter;

    S3Operation(String verb, String action, Counter counter) {
        this.verb = verb;
        this.action = action;
        this.counter = counter;
    }

    /** IAM grants listing on the bucket, and all else on its objects. */
    boolean isOnBucket() {
        return this == LIST || this == LIST_UPLOADS;
    }
}
