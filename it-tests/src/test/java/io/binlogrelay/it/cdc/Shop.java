package io.binlogrelay.it.cdc;

import io.binlogrelay.it.fixture.Mysql;

/** The database that pass-through clients query. */
final class Shop {
    private Shop() {}

    /** Creates the database, and in it {@code shop.numbers} with n from 1 to 1,000. */
    static void createNumbers(Mysql source) {
        source.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.numbers (n INT PRIMARY KEY)",
                "INSERT INTO shop.numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 1000)"
                        + " SELECT n FROM s");
    }
}
