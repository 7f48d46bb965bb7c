"""Fills the database once for a module, though each test's transaction is rolled back."""

from django.db import connection

from tenants.kube.deadline import Deadline


class KeptRows:
    def __init__(self):
        self.rows = None

    def fill(self, build, *sites):
        """Calls `build(*sites)` the first time. Afterwards, puts back the rows that it left."""
        tables = map(connection.ops.quote_name, connection.introspection.django_table_names())
        with connection.cursor() as cursor:
            if self.rows is None:
                build(*sites)
                self.rows = {name: _all_of(name, cursor) for name in tables}
                return
            for table, rows in self.rows.items():
                cursor.execute(f"DELETE FROM {table}")
                if rows:
                    gaps = ", ".join(["%s"] * len(rows[0]))
                    cursor.executemany(f"INSERT INTO {table} VALUES ({gaps})", rows)
        for site in sites:
            # Else a request's threads would check the cluster, outside this test's transaction.
            site.served.connect(Deadline(30))


def _all_of(table, cursor):
    cursor.execute(f"SELECT * FROM {table}")
    return cursor.fetchall()
