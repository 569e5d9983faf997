import pytest

from leakguard.evidence import names

EXAMPLES = [
    (
        names.is_entity_name,
        "CustomerID, customerID, userId, USER_ID, userid, patient, air_store_id, uid, Person ID, "
        "id_cliente, customer_no, device_uuid, Store",
        "id, ID, city, product_category, category_id, PassengerCount, num_customer, user_age, "
        "customer_type, store_type_id, valid, fluid, product, unit, member, transaction_id",
    ),
    (
        names.describes_entity,
        "Dt_Customer, date_client, fecha_cliente, account_created, birth_date",
        "order_date_customer, visit_date_patient, customer_order_date, date",
    ),
    (
        names.is_time_name,
        "date, Date, DateTime, timestamp, TimeStamp, snapshot_date, snapshot_month, click_time, "
        "created_at, Order Date, InvoiceDate, orderdate, Date_of_Journey, ts, event_time_utc, "
        "as_of_date, fecha_venta",
        "birth_date, DateOfBirth, dob, signup_date, SignUpDate, join_date, registration_date, "
        "hire_date, account_created_at, time_spent, Delivery_Time, lead_time, OverTime, duration, "
        "update, candidate, days_since_order_date, last_purchase_date, year, timezone",
    ),
    (
        names.is_rare_event_name,
        "is_fraud, isFraud, isfraud, Churn, Exited, loan_default, default, stroke, Attrition, "
        "default.payment.next.month, telco_churn.csv, data/raw/CreditCardFraud.csv.gz",
        "target, outcome, keystroke, default_config.yaml, churn_balanced.csv, fraud/iris.csv",
    ),
]


@pytest.mark.parametrize(
    ("judge", "name", "expected"),
    [
        (judge, name, expected)
        for judge, yes, no in EXAMPLES
        for listed, expected in [(yes, True), (no, False)]
        for name in listed.split(", ")
    ],
)
def test_a_name_is_judged_by_its_words(judge, name, expected):
    assert judge(name) is expected
