blueprint:
  name: livefaces visitor notification
  description: Tells a phone who has arrived at a livefaces camera, with their picture.
  domain: automation
  input:
    topic:
      name: The camera's topic
      description: The server's topic, the camera's name, and "event".
      default: livefaces/door/event
      selector:
        text:
    picture:
      name: The camera's Visitor image
      description: It is there once `pictures = true` is set for the broker.
      selector:
        entity:
          filter:
            domain: image
    phone:
      name: The phone's notify action
      description: Such as notify.mobile_app_my_phone. Developer tools lists them under Actions.
      selector:
        text:
    strangers_only:
      name: Only for strangers
      description: Someone who was not seen clearly counts as one, in other words.
      default: false
      selector:
        boolean:

# The default mode would drop the second of two people who arrive together.
mode: queued
max: 50

variables:
  picture: !input picture
  strangers_only: !input strangers_only

triggers:
  - trigger: mqtt
    topic: !input topic

conditions:
  - "{{ trigger.payload_json.event == 'arrived' }}"
  - "{{ not (strangers_only and trigger.payload_json.name) }}"
  # An arrival that has waited for the broker is no longer news.
  - "{{ now() - as_datetime(trigger.payload_json.at) < timedelta(seconds=60) }}"

actions:
  - action: !input phone
    data:
      title: "At {{ trigger.payload_json.camera }}"
      message: >-
        {{ trigger.payload_json.name
           or ('Someone not seen clearly' if trigger.payload_json.get('unclear') else 'A stranger') }} has arrived.
      data:
        tag: "livefaces-{{ trigger.payload_json.visit }}"
        image: "/api/image_proxy/{{ picture }}"
