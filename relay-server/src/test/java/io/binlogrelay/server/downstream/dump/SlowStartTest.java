package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Many clients resume inside one long transaction. The test runs the disk's jobs itself. */
class SlowStartTest {
    private static final int BLOCKS = 100;
    private static final int CLIENTS = 20;

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final ModelFile file = log.active();
    private final Deque<Runnable> jobs = new ArrayDeque<>();
    private final List<DumpRig.Client> clients = new ArrayList<>();
    private DumpRig rig;
    private int reads;
    private int readsOfThisJob;

    @BeforeEach
    void storeALongTransaction() throws IOException {
        log.commitRows(IntStream.range(0, 4 * BLOCKS)
                .map(i -> Block.MAX_BYTES / 4 - 100)
                .toArray());
        mirror.follow(log.rotate().commitAny(3).rotate()).close();
        rig = new DumpRig(mirror.store(), jobs::add);
    }

    @AfterEach
    void closeClients() {
        clients.forEach(client -> client.channel().finishAndReleaseAll());
    }

    @Test
    void theTransactionIsReadOnceForAllOfThem() {
        disk.sabotageReads((operation, path) -> reads += operation.equals("read") ? 1 : 0);

        List<Integer> offsets = resumeInside();
        runJobs();

        assertThat(reads).isBetween(BLOCKS, BLOCKS + 5 * CLIENTS);
        for (int i = 0; i < CLIENTS; i++) {
            clients.get(i).channel().runPendingTasks();
            assertThat(clients.get(i).status().note())
                    .contains(":" + offsets.get(i) + ", inside the transaction that starts at " + file.headEnd())
                    .contains("table maps sent again: 1");
        }
    }

    @Test
    void ordinaryDumpsAreServedWhileItIsBeingRead() {
        List<String> received = new ArrayList<>();
        // A job that has read this much stands still until the other threads have run out of work.
        disk.sabotageReads((operation, path) -> {
            if (operation.equals("read") && ++readsOfThisJob == BLOCKS / 2) {
                runJobs();
                if (received.isEmpty()) {
                    received.add(serve(new DumpRequest(0, 1, "binlog.000002", 4, null)));
                    received.add(serve(new DumpRequest(
                            0, 2, "", 4, log.file("binlog.000002").previous())));
                }
                readsOfThisJob = BLOCKS / 2;
            }
        });

        resumeInside();
        runJobs();

        assertThat(received).hasSize(2).allMatch(bytes -> bytes.contains("binlog.000003"));
    }

    private List<Integer> resumeInside() {
        List<Integer> offsets = IntStream.rangeClosed(1, CLIENTS)
                .mapToObj(i -> file.events().ceilingKey(file.size() / (CLIENTS + 1) * i))
                .toList();
        offsets.forEach(offset -> ask(new DumpRequest(0, offset, file.name(), offset, null)));
        return offsets;
    }

    private DumpRig.Client ask(DumpRequest request) {
        DumpRig.Client client = rig.ask(clients.size() + 1, request);
        clients.add(client);
        return client;
    }

    private String serve(DumpRequest request) {
        DumpRig.Client client = ask(request);
        StringBuilder received = new StringBuilder();
        do {
            runJobs();
            received.append(client.received());
        } while (!jobs.isEmpty());
        return received.toString();
    }

    private void runJobs() {
        while (!jobs.isEmpty()) {
            readsOfThisJob = 0;
            jobs.remove().run();
        }
    }
}
