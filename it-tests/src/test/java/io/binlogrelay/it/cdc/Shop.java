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

    /** Creates the database, and in it {@code shop.items} with ids from 1. */
    static void createItems(Mysql source, int rows) {
        source.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.items (id INT PRIMARY KEY, name VARCHAR(40) CHARSET utf8mb4, price DECIMAL(8, 2), sold DATETIME, notes JSON)",
                "INSERT INTO shop.items WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < "
                        + rows
                        + ") SELECT n, CONCAT('Käse ', n), n / 4, '2026-01-02 03:04:05', JSON_OBJECT('n', n) FROM s");
    }

    /** Changes one row with each of five statements, across a rotation and DDL. Returns that number. */
    static int changeItems(Mysql source) {
        source.exec(
                "INSERT INTO shop.items (id, name) VALUES (1001, '🧀')",
                "UPDATE shop.items SET price = 9.99, notes = '[1, null]' WHERE id = 1");
        source.rotate();
        source.exec(
                "DELETE FROM shop.items WHERE id = 2",
                "CREATE TABLE shop.other (id INT)",
                "INSERT INTO shop.items (id) VALUES (1002)",
                "UPDATE shop.items SET sold = NULL WHERE id = 3");
        return 5;
    }
}
