package io.binlogrelay.it.faults;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.FaultProxy;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;

/** One source for the class. Each test gets a new relay behind a proxy of its own, and starts that relay itself. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class FreshRelaySetup {
    @AutoClose
    final Lab lab = new Lab(getClass().getSimpleName());

    final Mysql source = lab.source();
    FaultProxy link;
    Relay relay;

    @BeforeEach
    void makeRelay() {
        link = lab.proxy(source);
        relay = lab.relay(link.port());
    }

    @AfterEach
    void closeRelay() {
        link.close();
        relay.close();
    }
}
