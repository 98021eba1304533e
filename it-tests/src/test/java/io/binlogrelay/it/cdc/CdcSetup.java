package io.binlogrelay.it.cdc;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.FaultProxy;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.TestInstance;

/** A source and a relay that both know the CDC account. All tests of a class share them. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class CdcSetup {
    @AutoClose
    final Lab lab = new Lab(getClass().getSimpleName());

    Mysql source;
    FaultProxy link;
    Relay relay;

    void useSource(Mysql server, String grants) {
        source = server;
        Accounts.create(source, grants);
    }

    /** Not yet started. It reaches the source through {@link #link}. */
    Relay newRelay() {
        link = lab.proxy(source);
        return Accounts.withPassThrough(lab.relay(link.port()));
    }
}
