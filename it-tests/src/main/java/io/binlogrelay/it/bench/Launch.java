package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.ServerException;
import java.io.UncheckedIOException;
import java.util.List;

/** What a relay takes from its launch until a client by GTID has its first transaction. */
record Launch(double seconds, double readMib) {
    private static final int POLL_MILLIS = 10;

    /** A relay's answer to a login while it fills an empty store from the archive. */
    private static final int COME_BACK_LATER = 1040;

    /** A refused login takes processor time from the start that is being timed. */
    private static final int PAUSE_AFTER_REFUSAL_MILLIS = 100;

    /** @param has the client has the server's GTIDs from 1 to this */
    static Launch of(Lab lab, Relay relay, String uuid, long has) {
        long launched = System.nanoTime();
        relay.launch();
        try (DumpClient client = connect(lab, relay, launched)) {
            readNext(lab, client, uuid, has);
        }
        return new Launch((System.nanoTime() - launched) / 1e9, Usage.readMib(relay.pid()));
    }

    /** The time of {@link #readNext} for a client that has just logged in. */
    static double millisToNext(Lab lab, Relay relay, String uuid, long has) {
        try (DumpClient client = DumpClient.connect(relay.port())) {
            long began = System.nanoTime();
            readNext(lab, client, uuid, has);
            return (System.nanoTime() - began) / 1e6;
        }
    }

    /** Asks for what follows those GTIDs, and fails unless the next one comes. */
    static void readNext(Lab lab, DumpClient client, String uuid, long has) {
        List<Event> events = client.dump(Dump.excluding(uuid + ":1-" + has).blocking())
                .readUntil(event -> event.type().startsTransaction());
        String first = events.get(events.size() - 1).gtid();
        if (!first.equals(uuid + ":" + (has + 1))) {
            throw lab.failure("a client that has 1-" + has + " was sent " + first);
        }
    }

    /** {@link Lab#await} polls too slowly for this. */
    private static DumpClient connect(Lab lab, Relay relay, long launched) {
        while (true) {
            try {
                return DumpClient.connect(relay.port());
            } catch (UncheckedIOException | ServerException e) {
                boolean mayPass = !(e instanceof ServerException refusal) || refusal.code() == COME_BACK_LATER;
                if (!mayPass || System.nanoTime() - launched > Lab.PATIENCE.toNanos()) {
                    throw lab.failure(relay.name() + " lets no client in: " + e);
                }
                Unchecked.run(
                        () -> Thread.sleep(e instanceof ServerException ? PAUSE_AFTER_REFUSAL_MILLIS : POLL_MILLIS));
            }
        }
    }
}
