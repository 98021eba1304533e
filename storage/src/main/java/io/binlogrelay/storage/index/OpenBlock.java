package io.binlogrelay.storage.index;

import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.GtidSet;

/** A block being filled. Its array is only ever appended to, so a published prefix may be read from any thread. */
final class OpenBlock {
    final byte[] bytes = new byte[Block.MAX_BYTES];
    final long start;
    int length;

    private final long eventStart;
    private final long eventEnd;
    private final long transactionStart;

    /** As of the last {@link #upTo}. The three fields below cover what was added since, so no GTID is sorted twice. */
    private Block.Summary summary;

    private GtidSet.Builder gtids = new GtidSet.Builder();
    private boolean anonymous;
    private long latestMicros;

    OpenBlock(long start, long eventStart, long eventEnd, long transactionStart, Block.Summary inherited) {
        this.start = start;
        this.eventStart = eventStart;
        this.eventEnd = eventEnd;
        this.transactionStart = transactionStart;
        this.summary = inherited;
    }

    static OpenBlock reopen(Block block, byte[] content) {
        OpenBlock open = new OpenBlock(
                block.start(), block.eventStart(), block.eventEnd(), block.transactionStart(), block.summary());
        open.length = block.length();
        System.arraycopy(content, 0, open.bytes, 0, open.length);
        return open;
    }

    int room() {
        return bytes.length - length;
    }

    void add(TransactionHead ended) {
        if (ended.gtid() == null) {
            anonymous = true;
        } else {
            gtids.add(ended.gtid());
        }
        latestMicros = Math.max(latestMicros, Math.max(ended.commitMicros(), ended.originalMicros()));
    }

    Block upTo(long end, int crc) {
        summary = new Block.Summary(
                summary.gtids().union(gtids.build()),
                anonymous || summary.anonymous(),
                Math.max(latestMicros, summary.latestMicros()));
        gtids = new GtidSet.Builder();
        return new Block(start, end, eventStart, eventEnd, transactionStart, crc, summary);
    }
}
